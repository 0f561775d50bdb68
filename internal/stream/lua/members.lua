-- Keeps the list of a parallel queue's live listeners.
-- Arguments: queue, "", listener, how long it stays on the list (0 to leave).
-- Reply: the listeners.
--unconfirmed
--include shard

local key, now, life = prefix .. 'events:' .. ARGV[2] .. ':listeners', clock(), tonumber(ARGV[5])
allow_when_full()
local changes = call('ZREMRANGEBYSCORE', key, '-inf', digits(now))
if life == 0 then
  changes = changes + call('ZREM', key, ARGV[4])
else
  changes = changes + call('ZADD', key, digits(now + life), ARGV[4])
  if call('PTTL', key) < life then call('PEXPIRE', key, life) end
end
if changes > 0 then publish(channel, 'owners') end
return call('ZRANGE', key, 0, -1)
