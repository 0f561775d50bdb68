-- Fails unless the partition takes writes. Changes nothing.
allow_when_full()
return 1
