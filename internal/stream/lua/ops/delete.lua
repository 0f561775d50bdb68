-- One step in deleting what an event queue has in this partition, or in using its name again.
-- Arguments: queue, when the deletion began, a step, and that step's own.
-- Reply: see the steps.
local format = require('format')
local clock = require('lib.clock')
local partition = require('lib.partition')
local queues = require('lib.queue')
local call = redis.call

local queue, suffix, began = queues.prefix .. ARGV[2], queues.suffix(ARGV[2]), tonumber(ARGV[3])
local steps = {}

-- Returns the token or name of a live listener, if there is one.
function steps.check()
  call('SCAN', 0, 'COUNT', 1) -- so that an ACL without SCAN stops the deletion before it has begun
  return require('lib.lasting_locks').holder(queue .. ':owner' .. suffix, queues.lease(ARGV[2])) or
    call('ZRANGEBYSCORE', queue .. ':listeners' .. suffix, '(' .. clock.now_text, '+inf', 'LIMIT', 0, 1)[1]
end

-- Takes the shards. It empties them, and shuts out whoever has the queue open. The original release knows nothing of
-- deletions, so a string takes the place of each shard's state, on which its scripts fail.
function steps.close()
  if queues.deleted_at(ARGV[2]) >= began then return end
  call('SET', queue .. ':deleted', ARGV[3])
  for _, name in ipairs({':owner', ':listeners'}) do call('UNLINK', queue .. name, queue .. name .. format.RAISED_SUFFIX) end
  call('DEL', queue .. ':fenced', queue .. ':lease')
  for i = 5, #ARGV do
    local stream = queue .. ':' .. ARGV[i]
    call('UNLINK', stream, stream .. ':dead', stream .. ':state' .. format.RAISED_SUFFIX)
    call('SET', stream .. ':state', queues.tombstone)
  end
end

-- Takes a cursor, and removes a page of senders, of which there is no list. Returns the next cursor, and how many.
function steps.sweep()
  local page = call('SCAN', ARGV[5], 'MATCH', queue .. ':*:sender:*', 'COUNT', 1000)
  local removed = 0
  for _, key in ipairs(page[2]) do
    -- A shard without a tombstone belongs to a new queue, after somebody else has finished this deletion.
    local state = queue .. string.match(key, '^:%d+', #queue + 1) .. ':state' .. suffix
    if queues.is_tombstone(state) then removed = removed + call('UNLINK', key) end
  end
  return {page[1], removed}
end

-- Takes the shards of a new queue, and lets them be used. In a raised partition the tombstones stay, as its fence.
function steps.reopen()
  if queues.deleted_at(ARGV[2]) > began then return end
  for i = 5, #ARGV do
    local state = queue .. ':' .. ARGV[i] .. ':state' .. suffix
    if queues.is_tombstone(state) then
      if partition.is_raised and suffix == '' then return call('SET', queue .. ':fenced', '') end
      call('DEL', state)
    end
  end
end

partition.allow_when_full()
return steps[ARGV[4]]()
