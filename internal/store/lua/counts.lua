-- Reads a partition's counters.
-- Reply: the ready counts by lane, and the other counts by "<state> <lane>".
--unconfirmed

return {call('HGETALL', prefix .. 'ready'), call('HGETALL', prefix .. 'counts')}
