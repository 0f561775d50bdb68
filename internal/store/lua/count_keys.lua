-- Reply: a partition's keys that have a lock, those that are parked, and how often one has been parked.
--unconfirmed

return {call('HLEN', prefix .. 'locks'), call('ZCARD', prefix .. 'parked'), tonumber(call('HGET', prefix .. 'totals', 'parked') or 0)}
