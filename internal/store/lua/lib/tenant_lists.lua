-- Keeps each named tenant's ready IDs in order. lib/rings.lua decides whose turn it is.
--
-- A short list is a field of the hash "tenant-lists:<lane>", with a space after each ID, so that one command serves
-- all the tenants of a batch. A list that outgrows that moves to the sorted set "ready:<lane><tenant>" until it is
-- empty, and its field holds LONG. The field "*" counts the IDs in all the lists.
local format = require('format')
local bulk = require('lib.bulk')
local clock = require('lib.clock')
local key = require('lib.partition').key
local call, digits, find, sub = redis.call, clock.digits, string.find, string.sub

local LONG = ''
local MOST_BYTES = 512 -- of a short list

local function hash_of(lane)
  return 'tenant-lists:' .. lane
end

local function add_to_total(lane, delta)
  if delta ~= 0 and call('HINCRBY', key(hash_of(lane)), format.EACH_TENANT, digits(delta)) <= 0 then
    call('HDEL', key(hash_of(lane)), format.EACH_TENANT)
  end
end

-- Returns how many IDs the lists of a lane have in all.
local function total(lane)
  return tonumber(call('HGET', key(hash_of(lane)), format.EACH_TENANT) or 0) or 0
end

-- Returns the field of each of tenants, or false for one that has no list. It is the parameter text of the functions below.
local function read(lane, tenants)
  return bulk.get_all(hash_of(lane), tenants)
end

-- This alone also takes the tenant "", whose tasks are in the lane's own list.
local function size(lane, tenant, text)
  if tenant == '' then return call('LLEN', key('ready:' .. lane)) end
  if text == LONG then return call('ZCARD', key('ready:' .. lane .. tenant)) end
  return text and select(2, string.gsub(text, ' ', ' ')) or 0
end

-- Returns up to count IDs, after passing over so many.
local function range(lane, tenant, text, offset, count)
  if text == LONG then return call('ZRANGE', key('ready:' .. lane .. tenant), digits(offset), digits(offset + count - 1)) end
  local ids = bulk.words(text or '')
  return {unpack(ids, offset + 1, math.min(offset + count, #ids))}
end

local function first(lane, tenant, text)
  if text == LONG then return range(lane, tenant, text, 0, 1)[1] end
  return text and string.match(text, '^[^ ]+')
end

-- Returns a page of the hash, as HSCAN does.
local function scan(lane, cursor)
  return call('HSCAN', key(hash_of(lane)), cursor, 'COUNT', '500')
end

-- Gives the IDs in text the scores that follow start. Returns how many of them the set had already.
local function add_to_long(lane, tenant, text, start)
  local members = {}
  for i, id in ipairs(bulk.words(text)) do bulk.add_pair(members, digits(start + i), id) end
  return #members / 2 - bulk.write('ZADD', 'ready:' .. lane .. tenant, members)
end

-- Returns the tenants that come in owners, and by tenant its IDs with spaces between them.
local function gather(ids, owners)
  local tenants, n, added, from = {}, 0, {}, 1
  for i = 1, #ids do
    local tenant = owners[i]
    if owners[i + 1] ~= tenant then
      local text, earlier = i == from and ids[i] or table.concat(ids, ' ', from, i), added[tenant]
      if not earlier then n, tenants[n + 1] = n + 1, tenant end
      added[tenant], from = earlier and earlier .. ' ' .. text or text, i + 1
    end
  end
  return tenants, added
end

-- owners has the tenant of each of ids. Returns the tenants that had no list, and the length of the longest list in bytes,
-- which is infinite for a long one.
local function push(lane, ids, owners, to_front)
  local tenants, added = gather(ids, owners)
  local texts, fields, at, newcomers, longest, repeated = read(lane, tenants), {}, 0, {}, 0, 0
  for i = 1, #tenants do
    local tenant, text = tenants[i], texts[i]
    if text == LONG then
      local micros = tonumber(clock.micros_text)
      repeated = repeated + add_to_long(lane, tenant, added[tenant], to_front and -micros - #ids or micros)
      longest = math.huge
    else
      if not text then newcomers[#newcomers + 1] = tenant end
      text = to_front and added[tenant] .. ' ' .. (text or '') or (text or '') .. added[tenant] .. ' '
      if #text > longest then longest = #text end
      if #text > MOST_BYTES then
        repeated, text = repeated + add_to_long(lane, tenant, text, 0), LONG
      end
      fields[at + 1] = tenant
      fields[at + 2], at = text, at + 2
    end
  end
  bulk.write('HSET', hash_of(lane), fields)
  add_to_total(lane, #ids - repeated)
  return newcomers, longest
end

-- Returns an empty set of changes to a lane's lists, for pop to fill and save to store.
local function changes_to(lane)
  return {lane = lane, fields = {}, emptied = {}, taken = 0}
end

local function pop_long(changes, tenant, count, ids)
  local set = key('ready:' .. changes.lane .. tenant)
  local found = call('ZRANGE', set, '0', digits(count))
  local has_more = found[count + 1] ~= nil
  found[count + 1] = nil
  if found[1] then call('ZREM', set, unpack(found)) end
  for i = 1, #found do ids[#ids + 1] = found[i] end
  return has_more
end

-- Adds up to count of a tenant's IDs to ids. Returns whether it has more.
local function pop(changes, tenant, text, count, ids)
  local before, has_more = #ids, false
  local n = before
  if text == LONG then
    has_more = pop_long(changes, tenant, count, ids)
    n = #ids
  elseif text then
    local from, last, bytes = 1, before + count, #text
    while n < last and from <= bytes do
      local to = find(text, ' ', from, true) or bytes + 1
      n = n + 1
      ids[n], from = sub(text, from, to - 1), to + 1
    end
    has_more = from <= bytes
    if has_more then bulk.add_pair(changes.fields, tenant, sub(text, from)) end
  end
  if not has_more then changes.emptied[#changes.emptied + 1] = tenant end
  changes.taken = changes.taken + n - before
  return has_more
end

local function save(changes)
  bulk.write('HSET', hash_of(changes.lane), changes.fields)
  bulk.write('HDEL', hash_of(changes.lane), changes.emptied)
  add_to_total(changes.lane, -changes.taken)
end

-- Takes one ID out of a tenant's list. Returns whether that has emptied it.
local function remove(lane, tenant, id)
  local changes, text = changes_to(lane), read(lane, {tenant})[1]
  local is_emptied
  if text == LONG then
    local set = key('ready:' .. lane .. tenant)
    if call('ZREM', set, id) == 0 then return false end
    is_emptied = call('EXISTS', set) == 0
  else
    local at = text and find(' ' .. text, ' ' .. id .. ' ', 1, true)
    if not at then return false end
    is_emptied = #text == #id + 1
    if not is_emptied then changes.fields = {tenant, sub(text, 1, at - 1) .. sub(text, at + #id + 1)} end
  end
  changes.taken, changes.emptied[1] = 1, is_emptied and tenant or nil
  save(changes)
  return is_emptied
end

-- Deletes the lists of a lane. tenants must include all that have a long one.
local function drop(lane, tenants)
  for _, tenant in ipairs(tenants) do call('UNLINK', key('ready:' .. lane .. tenant)) end
  call('UNLINK', key(hash_of(lane)))
end

return {
  total = total, read = read, size = size, range = range, first = first, scan = scan, push = push,
  changes_to = changes_to, pop = pop, save = save, remove = remove, drop = drop,
}
