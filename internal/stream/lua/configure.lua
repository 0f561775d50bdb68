-- Sets a shard's cap, or lifts its hold.
-- Arguments: queue, shard, then "cap" and a number (0 for none), or "resume".
-- Reply: 1 if that changed anything, else 0.
--include shard

allow_when_full()
if ARGV[4] == 'resume' then
  publish(channel, 'events ' .. ARGV[3])
  return call('HDEL', state, 'held')
end
if ARGV[5] == '0' then return call('HDEL', state, 'cap') end
return call('HSET', state, 'cap', ARGV[5])
