-- Takes, renews or gives up a queue's shards in this partition.
-- Arguments: queue, "", "take", "renew" or "release", token, lease duration, when the listener opened the queue.
-- Reply: 0 if the token has them (or had, to "release"); else the milliseconds that their owner has left, at least 1;
--   or -2 if the queue has been deleted.
local locks = require('lib.lasting_locks')
local partition = require('lib.partition')
local shard = require('lib.shard')
local call = redis.call

local action, token, lease = ARGV[4], ARGV[5], require('lib.queue').lease(ARGV[2])
if action == 'take' and shard.is_deleted_since(ARGV[7]) then return -2 end
local holder = locks.holder(shard.owner, lease)
if holder ~= token and (holder or action ~= 'take') then return math.max(call('PTTL', shard.owner), 1) end

partition.allow_when_full()
if action == 'release' then
  locks.release(shard.owner, lease)
  shard.publish('owners')
else
  locks.grant(shard.owner, lease, token, ARGV[6])
end
return 0
