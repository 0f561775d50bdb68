-- Stores the results that a worker brings, and takes ready tasks under one new lease. A replay finds the lease,
-- and returns its tasks.
-- Arguments: the version of the routes whose limits were obeyed, token, lease duration, the worker's address,
--   "<lane> <most tasks> " for each lane followed by the room for suspects as lib/start.lua reads it, the
--   grants of tenants as lib/turns.lua reads them, the rule if the lanes are batched by key as
--   lib/key_batches.lua reads it, and optionally a batch of reports as lib/reports.lua describes it.
-- Reply: a character per report, "+" if it was applied, with log lines after them. Unless the routes differ,
--   also "<tasks left> <age of the first, -1, or "turns" if tenants take turns> " for each lane; the tasks' IDs in
--   order, a word each; the plain ones' records, a line each and empty to repeat the one before; their payloads; for
--   each other task its ID, record, payload and checkpoint; and what lib/turns.lua wants permits for, if anything.
local bounds = require('bounds')
local fast = require('fast.claim')
local claims = require('lib.claims')
local partition = require('lib.partition')
local call, key = redis.call, partition.key

local MOST_WOKEN = 4 -- by one claim for one lane; each of them wakes more if tasks are still left

local token, duration, address, grants, by_key = ARGV[3], tonumber(ARGV[4]), ARGV[5], ARGV[7], ARGV[8]

local claimed = call('HGET', key('claims'), token)
local is_stale = not claimed and (call('HGET', key('routes'), 'version') or '0') ~= ARGV[2]
partition.allow_when_full()
local answers = ARGV[9] and require('lib.carried').apply(9) or ''
if is_stale then return {answers} end

local asks, plain, others, turns = {}, {ids = {}, records = {}, met = false}, {}, nil
for lane, most in string.gmatch(ARGV[6], '([^ ]+) (%d+)') do
  local before, taken, reserved, looked, is_empty, has_turns = #plain.ids + #others, 0, 0, 0, false, false
  local is_ringed = partition.is_raised and (grants ~= '' or require('lib.ringed')(lane))
  most, plain.met = claimed and 0 or tonumber(most), {}
  while taken + reserved < most and looked < bounds.MAX_ITEMS and not is_empty do
    local wanted, first_other = most - taken - reserved, #others + 1
    local ids, entries
    if not is_ringed then
      ids = call('LPOP', key('ready:' .. lane), string.format('%d', wanted)) or {}
      looked, is_empty = looked + wanted, #ids < wanted
    elseif grants ~= '' then
      ids, is_empty = require('lib.turns').take_granted(lane, grants), true
    else
      ids, has_turns, entries = require('fast.turns').take(lane, wanted, looked > 0)
      if ids then looked, is_empty = looked + (ids[1] and #ids or wanted), #ids < wanted and not has_turns end
    end
    if not ids then
      local limited, tenants
      turns = require('lib.turns')
      ids, limited, tenants = turns.take(lane, wanted, entries)
      reserved, looked, is_empty = reserved + limited, looked + math.max(#ids, tenants), tenants == 0
    end
    if by_key ~= '' then ids = require('lib.key_batches').sort(ids, lane, by_key) end
    if ids[1] then fast.start(ids, lane, token, plain, others) end
    for i = first_other, #others do others[i].lane = lane end
    taken = #plain.ids + #others - before
  end
  asks[#asks + 1] = {lane = lane, taken = taken + reserved, is_empty = is_empty, is_ringed = is_ringed, has_turns = has_turns}
end
-- The plain tasks get their lease now, so that an error over another task cannot leave them without one.
local taken_ids = table.concat(plain.ids, ' ')
if taken_ids ~= '' then claims.grant_lease(token, duration, taken_ids, #plain.ids) end

local other_tasks = {}
if claimed or others[1] or by_key ~= '' then
  local start = require('lib.start')
  local ids
  if claimed then
    other_tasks, ids = start.find_claimed(require('lib.bulk').words(claimed), token, duration)
  else
    other_tasks, ids = start.all(others, plain.ids, token, ARGV[6])
  end
  answers, taken_ids = require('lib.states').commit(answers), table.concat(ids, ' ')
  if other_tasks[1] and not claimed then claims.grant_lease(token, duration, taken_ids, #ids) end
end

local idle, rests = require('lib.idle'), ''
for _, ask in ipairs(asks) do
  -- The general path may have put tasks back.
  local left = 0
  if not ask.is_ringed then
    left = ask.is_empty and not others[1] and 0 or call('LLEN', key('ready:' .. ask.lane))
  elseif ask.has_turns or require('lib.rings').has_turns(ask.lane) then
    left = tonumber(call('HGET', key('ready'), ask.lane) or 0)
  end
  local kind, list = idle.list_of(ask.lane)
  if left == 0 then
    if address ~= '' and not string.find(list, address, 1, true) then
      local lists = require('lib.idle_lists')
      lists.save(kind, lists.with(list, address))
    end
    rests = rests .. '0 0 '
  else
    if list ~= '' then
      -- A worker that takes nothing wakes two, so that the search for a free one spreads quickly.
      local lists, wanted = require('lib.idle_lists'), ask.taken == 0 and 2 or math.min(left / ask.taken, MOST_WOKEN)
      lists.pass_on(kind, address == '' and list or lists.without(list, address), ask.lane, left, wanted)
    end
    local age = ask.is_ringed and 'turns' or string.format('%.0f', require('lib.waiting').age(ask.lane) or -1)
    rests = rests .. string.format('%d %s ', left, age)
  end
end

local lines = plain.records
for i = #lines, 2, -1 do
  if lines[i] == lines[i - 1] then lines[i] = '' end
end
local payloads = lines[1] and call('HMGET', key('bodies'), unpack(plain.ids)) or lines
return {answers, rests, taken_ids, table.concat(lines, '\n'), payloads, other_tasks, turns and turns.wants or nil}
