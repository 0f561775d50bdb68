-- Stores a batch of alike tasks that have no key, and free IDs. In a fleet most batches are a single
-- task, so this builds as little as it can. fast/submit.lua takes the batches that are mixed.
local format = require('format')
local record_format = require('format.record')
local clock = require('lib.clock')
local counters = require('lib.counters')
local partition = require('lib.partition')
local call, key = redis.call, partition.key

-- Returns the record and the policy of a group of tasks that a fast path accepts, and the group's size.
local function accepted(group)
  local size, how, amount, text = string.match(group, '^(%d+) ([+@])(%d+) (.*)$')
  local rec = size and record_format.parse(text)
  if not rec or rec.token ~= '' or rec.marks ~= '' and rec.marks ~= format.HAS_LARGE_PAYLOAD then return end
  local policy = rec.policy_text == '' and {} or require('lib.policy').decode_if_accepted(rec.policy_text, format.FAST_SUBMIT_OPTIONS)
  if not policy then return end
  rec.submitted, rec.since = clock.micros_text, clock.now_text
  if amount ~= '0' then
    local due = how == '+' and clock.after(tonumber(amount)) or tonumber(amount)
    if due > clock.now then rec.due = clock.digits(due) end
  end
  return rec, policy, tonumber(size)
end

-- Returns the IDs of the batch, or nothing if one is in use or comes twice.
local function free_ids(first_pair)
  local args, ids, seen, n = ARGV, {}, {}, 0
  for i = first_pair, #args, 2 do
    local id = args[i]
    if seen[id] then return end
    n = n + 1
    ids[n], seen[id] = id, true
  end
  local texts = call('HMGET', key('records'), unpack(ids))
  for i = 1, n do
    if texts[i] then return end
  end
  return ids
end

-- Returns whether it has stored the batch, and whether a tenant is crowded. If it has not, it has written nothing.
local function store(group, first_pair)
  local tenants, is_crowded
  if string.find(group, '\t', 1, true) then group, tenants = require('lib.tenants').cut_run(group) end
  local rec, policy, size = accepted(group)
  if not rec or rec.key ~= '' or policy.session or policy.unique_for or tenants and rec.due ~= '' then return false end
  local ids = free_ids(first_pair)
  if not ids then return false end

  rec.state = rec.due == '' and format.READY or format.DELAYED
  local records, text = {unpack(ARGV, first_pair)}, record_format.encode(rec)
  for i = 2, #records, 2 do records[i] = tenants and text .. tenants[i / 2] or text end
  call('HSET', key('records'), unpack(records)) -- first, so that a full Redis refuses the batch before anything has changed
  call('HSET', key('bodies'), unpack(ARGV, first_pair))
  if rec.due ~= '' or policy.deadline then
    require('fast.timed').write({{size = size, free = size, rec = rec, policy = policy}}, ids)
  end
  if tenants then
    is_crowded = require('lib.ready').push_to_tenants(rec.lane, ids, tenants)
  elseif rec.due == '' and partition.is_raised then
    require('lib.ready').push({[rec.lane] = ids})
  elseif rec.due == '' then
    call('RPUSH', key('ready:' .. rec.lane), unpack(ids))
  end
  counters.count(rec.state, rec.lane, size)
  return true, is_crowded
end

return {accepted = accepted, free_ids = free_ids, store = store}
