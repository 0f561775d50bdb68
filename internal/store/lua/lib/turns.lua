-- Takes tasks from a lane's ring for a claim. lib/rings.lua describes the ring.
--
-- A tenant's limit is counted in another partition, so its tasks take two claims. The first tells the worker how
-- many permits it wants, and gives the tenant an entry in "holds". The second brings the grant. If that fell short, it
-- holds the tenant, unless a permit that was freed meanwhile has removed the entry.
--
-- The first claim also holds the tenant, so that other workers do not ask in vain too. It does not if the last grant
-- was whole, which leaves the entry in place: the tenant would then miss turns for a limit that it does not reach.
local format = require('format')
local bulk = require('lib.bulk')
local clock = require('lib.clock')
local key = require('lib.partition').key
local parse_score = require('lib.scores').parse
local rings = require('lib.rings')
local lists = require('lib.tenant_lists')
local rules = require('lib.tenant_rules')
local call, digits, add_pair = redis.call, clock.digits, bulk.add_pair

local SECOND_CLAIM_WITHIN = 1000 -- milliseconds, after which its worker is taken for dead

local wants = {} -- each has a lane, a tenant, a count, the tenant's settings and those of every tenant

-- Returns an empty set of changes to a lane's ring, which write stores.
local function changes_to(lane)
  return {lane = lane, lists = lists.changes_to(lane), scores = {}, leavers = {}, holds = {}, ended = {}}
end

local function write(changes)
  bulk.write('ZADD', 'ring:' .. changes.lane, changes.scores)
  bulk.write('ZREM', 'ring:' .. changes.lane, changes.leavers)
  lists.save(changes.lists)
  bulk.write('ZADD', 'holds', changes.holds)
  bulk.write('ZREM', 'holds', changes.ended)
  if changes.soonest then require('lib.caretaker').remind(changes.soonest - clock.now) end
end

local function end_hold_at(changes, tenant, time)
  add_pair(changes.holds, digits(time), changes.lane .. tenant)
  changes.soonest = math.min(time, changes.soonest or time)
end

-- A tenant that is held with no end waits for an operator.
local function hold(changes, tenant, score, ends)
  add_pair(changes.scores, digits(-score), tenant)
  if ends then end_hold_at(changes, tenant, ends) else table.insert(changes.ended, changes.lane .. tenant) end
end

-- Holds a tenant if it is paused or throttled, and returns whether it did.
local function restrain(changes, tenant, score, settings, throttled_until)
  if settings.paused then
    hold(changes, tenant, score)
  elseif throttled_until then
    hold(changes, tenant, score, throttled_until)
  end
  return settings.paused or throttled_until
end

-- Adds up to count of a tenant's tasks to ids. Returns whether it has more; if not, it leaves the ring.
-- text is the tenant's field in lib/tenant_lists.lua.
local function pop(changes, tenant, text, count, ids)
  local has_more
  if tenant == '' then
    for _, id in ipairs(count > 0 and call('LPOP', key('ready:' .. changes.lane), digits(count)) or {}) do ids[#ids + 1] = id end
    has_more = lists.size(changes.lane, tenant) > 0
  else
    has_more = lists.pop(changes.lists, tenant, text, count, ids)
  end
  if not has_more then changes.leavers[#changes.leavers + 1] = tenant end
  return has_more
end

-- Gives one turn after another to the tenant with the lowest score, and adds them up in each one's count. queue is in
-- the order of the scores. The tenants that it lacks have at least the score horizon.
local function deal(queue, most, horizon)
  local last = #queue
  for first = 1, last > 0 and most or 0 do
    local turn = queue[first]
    if turn.score > horizon then return end
    turn.count, turn.score = turn.count + 1, turn.score + turn.settings.stride
    local at = last
    while at > first and queue[at].score > turn.score do queue[at + 1], at = queue[at], at - 1 end
    queue[at + 1], last = turn, last + 1
  end
end

-- Notes that a tenant with a limit wants permits for its turns. Returns how many, and whether it has held the tenant.
local function want(changes, turn, text, common)
  local size = lists.size(changes.lane, turn.tenant, text)
  local count = math.min(turn.count, size)
  if count == 0 then
    pop(changes, turn.tenant, text, 1, {}) -- which finds nothing, and has it leave
    return 0, true
  end
  local score = turn.score - (turn.count - count) * turn.settings.stride
  local is_held = count == size or not call('ZSCORE', key('holds'), changes.lane .. turn.tenant)
  add_pair(changes.scores, digits(is_held and -score or score), turn.tenant)
  end_hold_at(changes, turn.tenant, clock.now + SECOND_CLAIM_WITHIN)
  wants[#wants + 1] = {changes.lane, turn.tenant, count, turn.settings.text, turn.tenant ~= '' and common.text or ''}
  return count, is_held
end

-- Deals up to most turns. Returns the IDs that it has taken, how many more it wants permits for, and how many tenants
-- it has looked at, which is 0 if this claim is to deal no more. entries is what fast/turns.lua has read, if anything.
local function take(lane, most, entries)
  if not entries and rings.is_list_outside(lane) then rings.join(lane, {''}) end
  entries = entries or rings.next_in_turn(lane, most)
  if not entries[1] then return entries, 0, 0 end
  local tenants = rings.tenants_in(entries)

  local changes, settings, throttles, turns = changes_to(lane), rules.read(tenants), rules.throttles(lane, tenants), {}
  for i = 1, #tenants do
    local score = parse_score(entries[2 * i])
    if not ((settings[i].paused or throttles[i]) and restrain(changes, tenants[i], score, settings[i], throttles[i])) then
      turns[#turns + 1] = {tenant = tenants[i], score = score, count = 0, settings = settings[i]}
    end
  end
  deal({unpack(turns)}, most, #tenants == most and parse_score(entries[#entries]) or math.huge)

  local common, ids, wanted, may_go_on = rules.read({format.EACH_TENANT})[1], {}, 0, true
  local is_each_limited = rules.is_limited(common, lane)
  local served = {}
  while turns[#served + 1] and turns[#served + 1].count > 0 do served[#served + 1] = turns[#served + 1].tenant end
  for i, text in ipairs(lists.read(lane, served)) do
    local turn = turns[i]
    if is_each_limited and turn.tenant ~= '' or turn.settings.limits and rules.is_limited(turn.settings, lane) then
      local count, is_held = want(changes, turn, text, common)
      wanted, may_go_on = wanted + count, may_go_on and is_held
    elseif pop(changes, turn.tenant, text, turn.count, ids) then
      add_pair(changes.scores, digits(turn.score), turn.tenant)
    end
  end
  write(changes)
  return ids, wanted, may_go_on and #tenants or 0
end

-- Takes the tasks of a lane that have been granted permits, and returns their IDs. grants has a line
-- "<lane><tenant> <granted> <milliseconds to stay held>" for each tenant that the first claim wanted permits for.
local function take_granted(lane, grants)
  local tenants, counts, waits, ids = {}, {}, {}, {}
  for place, granted, wait in string.gmatch(grants, '([^ \n]+) (%d+) (%d+)') do
    local its_lane, tenant = require('lib.tenants').cut(place)
    if its_lane == lane then
      local n = #tenants + 1
      tenants[n], counts[n], waits[n] = tenant, tonumber(granted), tonumber(wait)
    end
  end
  if not tenants[1] then return ids end

  local changes, settings, throttles = changes_to(lane), rules.read(tenants), rules.throttles(lane, tenants)
  local texts = lists.read(lane, tenants)
  for i, stored in ipairs(call('ZMSCORE', key('ring:' .. lane), unpack(tenants))) do
    local tenant, score = tenants[i], stored and parse_score(stored)
    if score and not restrain(changes, tenant, math.abs(score), settings[i], throttles[i]) then
      if not pop(changes, tenant, texts[i], counts[i], ids) then
        table.insert(changes.ended, lane .. tenant)
      elseif waits[i] == 0 then
        add_pair(changes.scores, digits(math.abs(score)), tenant)
      elseif call('ZSCORE', key('holds'), lane .. tenant) then
        hold(changes, tenant, math.abs(score), clock.after(waits[i]))
      end
    end
  end
  write(changes)
  return ids
end

return {take = take, take_granted = take_granted, wants = wants}
