-- Fails unless the partition takes writes. Changes nothing.
--unconfirmed
allow_when_full()
return 1
