-- Sets a shard's cap, or lifts its hold.
-- Arguments: queue, shard, then "cap" and a number (0 for none), "pause" or "resume".
-- Reply: 1 if that changed anything, else 0.
--include shard

allow_when_full()
if ARGV[4] == 'resume' then
  publish(channel, 'events ' .. ARGV[3])
  return call('HDEL', state, 'held', 'paused')
end
if ARGV[4] == 'pause' then return call('HSET', state, 'paused', 1) end
if ARGV[5] == '0' then return call('HDEL', state, 'cap') end
return call('HSET', state, 'cap', ARGV[5])
