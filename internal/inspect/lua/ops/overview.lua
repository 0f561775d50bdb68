-- Reads what a partition's counters say, in the same time however much it holds.
-- Reply: the time; the totals; an earlier copy of them; the ready lanes as lib/ready_ages.lua gives them, without the
--   tasks of tenants that are held; and for some blocked tasks their lane and for how long they have waited.
--unconfirmed
local format = require('format')
local clock = require('lib.clock')
local partition = require('lib.partition')
local records = require('lib.records')
local call, key = redis.call, partition.key

local MOST_TENANTS = 256 -- that are counted in one lane
local MOST_KEYS = 32 -- that are looked at among the parked ones, and again among all

local function size_of(lane, tenants)
  local lists, size = require('lib.tenant_lists'), 0
  for i, text in ipairs(lists.read(lane, tenants)) do size = size + lists.size(lane, tenants[i], text) end
  return size
end

local function unheld(lane, total)
  local held = call('ZRANGEBYSCORE', key('ring:' .. lane), '-inf', '(0', 'LIMIT', '0', clock.digits(MOST_TENANTS))
  if #held < MOST_TENANTS then return math.max(total - size_of(lane, held), 0) end
  local rings = require('lib.rings')
  local free = rings.tenants_in(rings.next_in_turn(lane, MOST_TENANTS))
  if rings.is_list_outside(lane) then free[#free + 1] = '' end
  return size_of(lane, free)
end

-- No index has the blocked tasks by age. The keys that were parked first are the likeliest to have the oldest.
local function blocked_ages()
  local names, ages = call('ZRANGE', key('parked'), '0', clock.digits(MOST_KEYS - 1)), {}
  local others = call('HSCAN', key('locks'), '0', 'COUNT', MOST_KEYS)[2]
  for i = 1, math.min(#others, 8 * MOST_KEYS), 2 do names[#names + 1] = others[i] end
  for _, name in ipairs(names) do
    local lock = require('lib.locks').read(name)
    for _, id in ipairs({lock.head, lock.first}) do
      local rec = id ~= '' and records.load(id)
      if rec and (rec.state == format.BLOCKED and rec.due == '' or records.has(rec, format.KEPT_IN_LINE)) then
        ages[#ages + 1] = {rec.lane, clock.now - rec.since}
      end
    end
  end
  return ages
end

local earlier = call('HGETALL', key('totals:older'))
if #earlier == 0 then earlier = call('HGETALL', key('totals:newer')) end

local lanes = require('lib.ready_ages').read()
for _, lane in ipairs(partition.is_raised and lanes or {}) do lane[2] = unheld(lane[1], lane[2]) end
return {clock.now, call('HGETALL', key('totals')), earlier, lanes, blocked_ages()}
