-- Keeps the order in which tenants take turns. The sorted set "ring:<lane>" has the tenants that have a list in
-- lib/tenant_lists.lua, and the lowest score is next. lib/turns.lua deals the turns. Tasks with no tenant stay in
-- the lane's own list, and join the ring as "" when a claim comes.
--
-- A tenant that may start nothing is held: its score is negated, so that claims pass over it at no cost. The sorted
-- set "holds" says when upkeep is to release it. A paused tenant has no entry there.
local format = require('format')
local bulk = require('lib.bulk')
local clock = require('lib.clock')
local key = require('lib.partition').key
local parse_score = require('lib.scores').parse
local call, digits = redis.call, clock.digits

-- Returns the tenants that are not held and their scores, at most so many, in turn.
local function next_in_turn(lane, most)
  return call('ZRANGEBYSCORE', key('ring:' .. lane), '0', '+inf', 'WITHSCORES', 'LIMIT', '0', digits(most))
end

-- Returns the score that the turns have come to, and the tenant that is next, if any is not held.
local function position(lane)
  local first = next_in_turn(lane, 1)
  if first[1] then return parse_score(first[2]), first[1] end
  return -parse_score(call('ZRANGE', key('ring:' .. lane), '0', '0', 'WITHSCORES')[2] or 0), nil
end

-- Returns whether tasks with no tenant have yet to join the ring.
local function is_list_outside(lane)
  return not call('ZSCORE', key('ring:' .. lane), '') and call('LLEN', key('ready:' .. lane)) > 0
end

-- Returns whether a claim could find anything in a lane.
local function has_turns(lane)
  return next_in_turn(lane, 1)[1] ~= nil or is_list_outside(lane)
end

-- Wakes a worker for a lane that had ready tasks already. lib/counters.lua does so for one that had none.
local function wake(lane)
  local count = tonumber(call('HGET', key('ready'), lane) or '')
  if count then require('lib.idle').wake(lane, count) end
end

local function wake_for_list(lane)
  if not next_in_turn(lane, 1)[1] and is_list_outside(lane) then wake(lane) end
end

-- Adds those of tenants that are not in the ring. Each comes one stride after the next in turn, so that newcomers
-- cannot starve the others. That is the shorter of the two tenants' strides, so that no weight makes a newcomer wait
-- long. Returns whether they are the only ones that can take a turn.
local function join(lane, tenants)
  local score, first = position(lane)
  local size = call('ZCARD', key('ring:' .. lane))
  score = score + size -- so that newcomers go by when they came, and not by name
  local rules = require('lib.tenant_rules')
  local members, settings, longest = {}, rules.read(tenants), first and rules.read({first})[1].stride or math.huge
  local stride, place
  for i = 1, #tenants do
    if settings[i].stride ~= stride then stride, place = settings[i].stride, digits(score + math.min(settings[i].stride, longest)) end
    members[2 * i - 1] = place
    members[2 * i] = tenants[i]
  end
  if size + #tenants >= format.LARGE_RING then -- for fast/turns.lua
    local newcomers, last = key('newcomers:' .. lane), score + math.min(format.USUAL_STRIDE, longest)
    if last > (tonumber(call('GET', newcomers) or '') or 0) then call('SET', newcomers, digits(last)) end
  end
  return call('ZADD', key('ring:' .. lane), 'NX', unpack(members)) > 0 and not first
end

-- Takes a task that is no longer ready out of its tenant's list.
local function withdraw(rec)
  if require('lib.tenant_lists').remove(rec.lane, rec.tenant, rec.id) then
    call('ZREM', key('ring:' .. rec.lane), rec.tenant)
    call('ZREM', key('holds'), rec.lane .. rec.tenant)
  end
end

-- Gives held tenants their turns back, with no credit for the wait. Returns, by their place in tenants, which are
-- in the ring at all.
local function release(lane, tenants)
  local scores = call('ZMSCORE', key('ring:' .. lane), unpack(tenants))
  local least, first = position(lane)
  local members, holds = {}, {}
  for i, tenant in ipairs(tenants) do
    local score = scores[i] and parse_score(scores[i])
    if score and score < 0 then bulk.add_pair(members, digits(math.max(-score, least)), tenant) end
    holds[i] = lane .. tenant
  end
  bulk.write('ZADD', 'ring:' .. lane, members)
  bulk.write('ZREM', 'holds', holds)
  if members[1] and not first then wake(lane) end
  return scores
end

-- holds are members of "holds".
local function release_holds(holds)
  local by_lane = {}
  for _, hold in ipairs(holds) do bulk.append(by_lane, require('lib.tenants').cut(hold)) end
  for lane, tenants in pairs(by_lane) do release(lane, tenants) end
end

-- Deletes what is left of the ring of a lane that has no ready task. That is little, since tasks leave as they end.
local function drop(lane)
  local tenants = call('ZRANGE', key('ring:' .. lane), '0', '499')
  for _, tenant in ipairs(tenants) do call('ZREM', key('holds'), lane .. tenant) end
  require('lib.tenant_lists').drop(lane, tenants)
  call('UNLINK', key('ring:' .. lane), key('newcomers:' .. lane))
end

-- Returns the tenants of entries from next_in_turn.
local function tenants_in(entries)
  local tenants = {}
  for i = 1, #entries / 2 do tenants[i] = entries[2 * i - 1] end
  return tenants
end

-- Returns since when the first tasks of the next so many named tenants in turn have been ready, at the earliest; or nil.
local function earliest_in_turn(lane, most)
  local lists, tenants, earliest = require('lib.tenant_lists'), tenants_in(next_in_turn(lane, most)), nil
  for i, text in ipairs(lists.read(lane, tenants)) do
    local rec = require('lib.waiting').ready_record(lists.first(lane, tenants[i], text))
    if rec then earliest = math.min(tonumber(rec.since), earliest or math.huge) end
  end
  return earliest
end

return {
  next_in_turn = next_in_turn, tenants_in = tenants_in, is_list_outside = is_list_outside, has_turns = has_turns, wake = wake,
  wake_for_list = wake_for_list, join = join, withdraw = withdraw, release = release, release_holds = release_holds,
  drop = drop, earliest_in_turn = earliest_in_turn,
}
