-- Stores a batch in which every task has a free ID and is for a worker to run.
local format = require('format')
local record_format = require('format.record')
local uniform = require('fast.uniform')
local bulk = require('lib.bulk')
local partition = require('lib.partition')
local tally = require('lib.tally')

-- Returns the runs of the batch, their keys, and whether any needs fast/timed.lua; or nothing if one needs
-- the general path.
local function accepted_runs(first_run, first_pair)
  local runs, keys, timed, by_group = {}, {}, false, {}
  for i = 1, first_pair - first_run do
    local group, tenants = ARGV[first_run + i - 1], nil
    if partition.is_raised then group, tenants = require('lib.tenants').cut_run(group) end
    local alike = by_group[group]
    local rec, policy, size
    if alike then rec, policy, size = alike.rec, alike.policy, alike.size else rec, policy, size = uniform.accepted(group) end
    if not rec then return end
    runs[i] = {size = size, rec = rec, policy = policy, tenants = tenants, free = 0}
    by_group[group] = runs[i]
    timed = timed or rec.due ~= '' or policy.deadline or policy.unique_for
    if rec.key ~= '' then keys[#keys + 1] = rec.key end
  end
  return runs, keys, timed
end

-- Gives a state to a run's tasks from first to last, and puts their record after each one's ID in records. The run comes
-- after n tasks of the batch.
local function place(records, n, first, last, run, state)
  local rec, tenants = run.rec, run.tenants
  if rec.state ~= state then
    rec.state = state
    rec.text = record_format.encode(rec)
  end
  local text = rec.text
  for i = first, last do records[2 * (n + i)] = tenants and text .. tenants[i] or text end
  tally.count(state, rec.lane, last - first + 1)
end

-- Returns whether it has stored the batch, and whether a tenant is crowded. If it has not, it has written nothing.
local function store(first_run, first_pair)
  local runs, keys, is_timed = accepted_runs(first_run, first_pair)
  local ids = runs and uniform.free_ids(first_pair)
  if not ids then return false end
  local timed = is_timed and require('fast.timed')
  if timed and timed.any_reserved(runs, ids) then return false end
  local lines = keys[1] and require('fast.keys')
  local locks = lines and lines.read_for_submit(keys)
  if lines and not locks then return false end

  local records, ready, in_turns, sessions, n = {unpack(ARGV, first_pair)}, {}, {}, {}, 0
  for _, run in ipairs(runs) do
    local rec, tenants, session, size = run.rec, run.tenants, run.policy.session, run.size
    local free = size -- the tasks after so many wait for their key
    if rec.key ~= '' then
      free = 0
      for i = 1, size do
        if lines.join(locks[rec.key], ids[n + i]) then free = i end
      end
    end
    if free > 0 then place(records, n, 1, free, run, rec.due == '' and format.READY or format.DELAYED) end
    if free < size then place(records, n, free + 1, size, run, format.BLOCKED) end
    local ready_now = rec.due == '' and free or 0
    if not tenants then
      local list = bulk.nested(ready, rec.lane)
      local at = #list
      for i = 1, ready_now do list[at + i] = ids[n + i] end
    elseif ready_now > 0 then
      local tasks = in_turns[rec.lane] or {ids = {}, owners = {}}
      local list, owners, at = tasks.ids, tasks.owners, #tasks.ids
      for i = 1, ready_now do list[at + i], owners[at + i] = ids[n + i], tenants[i] end
      in_turns[rec.lane] = tasks
    end
    for i = ready_now + 1, tenants and size or 0 do tally.count_for_tenant(tenants[i], 1) end
    if session then
      for i = n + 1, n + size do bulk.add_pair(bulk.nested(sessions, session), '0', rec.submitted .. ' ' .. ids[i]) end
    end
    run.free, n = free, n + size
  end

  bulk.write('HSET', 'records', records) -- first, so that a full Redis refuses the batch before anything has changed
  redis.call('HSET', partition.key('bodies'), unpack(ARGV, first_pair))
  if lines then lines.write(locks) end
  if timed then timed.write(runs, ids) end
  if next(ready) then require('lib.ready').push(ready) end
  local is_crowded = false
  for lane, tasks in pairs(in_turns) do
    is_crowded = require('lib.ready').push_to_tenants(lane, tasks.ids, tasks.owners) or is_crowded
  end
  for name, members in pairs(sessions) do bulk.write('ZADD', 'session:' .. name, members) end
  return true, tally.flush() >= format.CROWDED or is_crowded
end

return {store = store}
