-- Buffers a script's writes, so that a batch costs a few variadic commands rather than several per
-- submission. Nothing is written before flush_writes, and reads through get see what was put.

local now = clock()

local digits_of = {}
-- Formats a whole number. Batch-mates share their numbers, and formatting is slow.
local function digits(n)
  local key = n + 0.5 -- with a whole number, the embedded grid's Lua would grow an array that long
  local text = digits_of[key]
  if not text then
    text = string.format('%.0f', n)
    digits_of[key] = text
  end
  return text
end

local NOW = digits(now)

-- The time at which a delay is surely over: now is rounded down.
local function after(delay)
  return delay > 0 and now + delay + 1 or now
end

local function nested(map, name)
  local inner = map[name]
  if not inner then
    inner = {}
    map[name] = inner
  end
  return inner
end

local function append(map, name, value)
  local list = nested(map, name)
  list[#list + 1] = value
end

local function words(text)
  local list = {}
  for word in string.gmatch(text, '[^ ]+') do list[#list + 1] = word end
  return list
end

-- Lua cannot unpack more than a few thousand values.
local function variadic(command, name, args)
  for from = 1, #args, 2000 do
    call(command, prefix .. name, unpack(args, from, math.min(from + 1999, #args)))
  end
end

local hash_writes, sorted_writes, dropped = {}, {}, {}

-- Sets a hash field, or deletes it if value is false.
local function put(hash, field, value)
  nested(hash_writes, hash)[field] = value
end

local function get(hash, field)
  local value = hash_writes[hash] and hash_writes[hash][field]
  if value ~= nil then return value end
  return call('HGET', prefix .. hash, field)
end

-- Sets a sorted set member's score, or removes it if score is false.
local function put_scored(set, member, score)
  nested(sorted_writes, set)[member] = score
end

local function drop(name)
  hash_writes[name], sorted_writes[name] = nil, nil
  dropped[#dropped + 1] = prefix .. name
end

local function flush_changes(name, changes, add, remove, value_first)
  local added, removed, n = {}, {}, 0
  for field, value in pairs(changes) do
    if not value then
      removed[#removed + 1] = field
    elseif value_first then
      added[n + 1], added[n + 2], n = value, field, n + 2
    else
      added[n + 1], added[n + 2], n = field, value, n + 2
    end
  end
  variadic(add, name, added)
  variadic(remove, name, removed)
end

local function flush_writes()
  for _, key in ipairs(dropped) do call('UNLINK', key) end
  for name, changes in pairs(hash_writes) do flush_changes(name, changes, 'HSET', 'HDEL') end
  for name, changes in pairs(sorted_writes) do flush_changes(name, changes, 'ZADD', 'ZREM', true) end
end

-- Adds to a counter at once, and deletes it at zero so that nothing stays behind.
local function add_to_counter(hash, field, delta)
  local total = call('HINCRBY', prefix .. hash, field, delta)
  if total <= 0 then call('HDEL', prefix .. hash, field) end
  return total
end

-- Returns the lowest score in a sorted set, or nil.
local function earliest(set)
  return tonumber(call('ZRANGE', prefix .. set, 0, 0, 'WITHSCORES')[2] or '')
end
