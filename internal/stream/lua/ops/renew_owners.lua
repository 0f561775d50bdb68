-- Renews the leases on many queues' shards in this partition.
-- Arguments: the lease duration, then a queue and a token for each.
-- Reply: the indexes, from 0, of those whose token is not the owner's.
local locks = require('lib.lasting_locks')
local queues = require('lib.queue')
local prefix, suffix = queues.prefix, queues.suffix

require('lib.partition').allow_when_full()
local lost, args = {}, ARGV
for i = 3, #args, 2 do
  local owner, lease = prefix .. args[i] .. ':owner' .. suffix(args[i]), queues.lease(args[i])
  -- With pcall, one queue's damaged key costs no other queue its lease.
  local _, holder = pcall(locks.holder, owner, lease)
  if holder == args[i + 1] then locks.grant(owner, lease, holder, args[2]) else lost[#lost + 1] = (i - 3) / 2 end
end
return lost
