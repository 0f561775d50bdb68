-- Takes, renews or gives up a queue's shards in this partition.
-- Arguments: queue, "", "take", "renew" or "release", token, lease duration.
-- Reply: 0 if the token has them (or had, to "release"); else the milliseconds that their owner has left, at least 1.
--include shard

local action, token = ARGV[4], ARGV[5]
local holder = call('GET', owner)
if holder ~= token and (holder or action ~= 'take') then return math.max(call('PTTL', owner), 1) end

allow_when_full()
if action == 'release' then
  call('DEL', owner)
  publish(channel, 'owners')
else
  call('SET', owner, token, 'PX', ARGV[6])
end
return 0
