-- Names the keys of one shard of an event queue, and fences its owner.
-- Arguments of every script that includes this begin with the queue and the shard.

local owner = prefix .. 'events:' .. ARGV[2] .. ':owner'
local channel = 'events:' .. ARGV[2]
local stream = prefix .. 'events:' .. ARGV[2] .. ':' .. ARGV[3]
local state, dead = stream .. ':state', stream .. ':dead'

-- From this size on, events are read one at a time, so that a read can stop at its bytes.
local LARGE, MAX_BYTES = 16 * 1024, 4 * 1024 * 1024

local function digits(n)
  return string.format('%.0f', n)
end

local function owned_by(token)
  return call('GET', owner) == token
end

-- Appends events and wakes the owner if it has seen all before them. An entry's ID is "<position>-<time>".
local function append(events, last, seen)
  local time, large = '-' .. digits(clock()), nil
  for i, event in ipairs(events) do
    call('XADD', stream, string.format('%d', last + i) .. time, 'e', event)
    if #event >= LARGE then large = last + i end
  end
  call('HSET', state, 'last', digits(last + #events))
  if large then call('HSET', state, 'large', digits(large)) end
  if seen >= last then publish(channel, 'events ' .. ARGV[3]) end
end
