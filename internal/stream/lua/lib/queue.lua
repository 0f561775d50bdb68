-- Names the keys and the channel that an event queue has in this partition. Each function takes the queue's stored name.
local format = require('format')
local partition = require('lib.partition')

local prefix = partition.key('events:')

-- A queue that existed when the namespace was raised has been fenced, which renames three kinds of key.
local function suffix(queue)
  return partition.is_raised and redis.call('EXISTS', prefix .. queue .. ':fenced') == 1 and format.RAISED_SUFFIX or ''
end

-- Returns the name of the copy that lib/lasting_locks.lua keeps of a queue's key "owner".
local function lease(queue)
  return prefix .. queue .. ':lease'
end

-- Tells the queue's listeners of something.
local function publish(queue, message)
  partition.publish('events:' .. queue, message)
end

-- Returns when the last deletion of a queue of that name began, in microseconds, or 0 if there has been none.
local function deleted_at(queue)
  return tonumber(redis.call('GET', prefix .. queue .. ':deleted') or '') or 0
end

-- The string that a deletion leaves in place of a shard's state.
local tombstone = 'deleted'

local function is_tombstone(state)
  return redis.pcall('GET', state) == tombstone
end

return {
  prefix = prefix, suffix = suffix, lease = lease, publish = publish, deleted_at = deleted_at, tombstone = tombstone,
  is_tombstone = is_tombstone,
}
