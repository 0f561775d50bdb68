-- Names the keys of one shard of an event queue, and checks its owner. The arguments of every script that
-- uses this module begin with the queue and the shard.
local format = require('format')
local queues = require('lib.queue')
local call = redis.call

local queue, suffix = queues.prefix .. ARGV[2], queues.suffix(ARGV[2])
local stream = queue .. ':' .. ARGV[3]
local owner, state = queue .. ':owner' .. suffix, stream .. ':state' .. suffix

local function is_owned_by(token)
  return (call('GET', owner) or require('lib.lasting_locks').holder(owner, queues.lease(ARGV[2]))) == token
end

-- Returns whether the queue has been deleted since the caller opened it.
local function is_deleted_since(opened_at)
  return queues.deleted_at(ARGV[2]) > tonumber(opened_at)
end

-- Returns fields of the state, for operators. A queue that is partly deleted has none.
local function describe(...)
  return queues.is_tombstone(state) and {} or call('HMGET', state, ...)
end

-- Tells the queue's listeners of something.
local function publish(message)
  queues.publish(ARGV[2], message)
end

-- Appends events and wakes the owner if it has seen all before them. An entry's ID is "<position>-<time>".
local function append(events, last, seen)
  local clock = require('lib.clock')
  local time, large = '-' .. clock.now_text, nil
  for i, event in ipairs(events) do
    call('XADD', stream, string.format('%d', last + i) .. time, 'e', event)
    if #event >= format.LARGE_VALUE then large = last + i end
  end
  call('HSET', state, 'last', clock.digits(last + #events))
  if large then call('HSET', state, 'large', clock.digits(large)) end
  if seen >= last then publish('events ' .. ARGV[3]) end
end

return {
  stream = stream, state = state, dead = stream .. ':dead', owner = owner,
  is_owned_by = is_owned_by, publish = publish, append = append, is_deleted_since = is_deleted_since,
  describe = describe,
}
