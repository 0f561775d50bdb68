-- Deals the commonest round of a ring: a turn to each of the next tenants, where none of them has a setting.
-- lib/rings.lua describes the ring, and lib/turns.lua deals the other rounds.
local format = require('format')
local digits = require('lib.clock').digits
local key = require('lib.partition').key
local parse_score = require('lib.scores').parse
local lists = require('lib.tenant_lists')
local call = redis.call

local LONGEST_TURN = 8 -- tasks

local function next_in_turn(ring, count)
  return call('ZRANGEBYSCORE', ring, '0', '+inf', 'WITHSCORES', 'LIMIT', '0', digits(count))
end

-- Returns how many tasks make a turn in a claim for so many, and how many tenants are likely to fill it. Serving a tenant
-- costs Redis half as much as a task. So a large claim that could not serve them all serves fewer, and takes more
-- from each. It does not while a tenant waits for its first turn, which would then come later.
local function plan(lane, ring, most)
  local waiting = most >= format.LARGE_RING and call('ZCARD', ring) or 0
  local newest = waiting > most and tonumber(call('GET', key('newcomers:' .. lane)) or '')
  if not newest or parse_score(next_in_turn(ring, 1)[2] or '0') <= newest then return 1, most end
  local length = math.min(math.floor(most / LONGEST_TURN), LONGEST_TURN)
  local usual = math.min(math.max(lists.total(lane) / waiting, 1), length)
  return length, math.min(math.ceil(1.3 * most / usual), most)
end

local function has_settings(tenants)
  if call('EXISTS', key('tenant-settings')) == 0 then return false end
  for _, text in ipairs(call('HMGET', key('tenant-settings'), format.EACH_TENANT, unpack(tenants))) do
    if text then return true end
  end
  return false
end

local function has_one_each(texts)
  for _, text in ipairs(texts) do
    if not text or string.find(text, ' ', 1, true) ~= #text then return false end
  end
  return true
end

-- Returns the IDs that it has taken, and whether more tenants are likely to await a turn. If the round is for
-- lib/turns.lua, it writes nothing, and returns nil, false, and the ring's first so many entries if it has read those.
-- is_short says that an earlier round has not filled the claim.
local function take(lane, most, is_short)
  if call('EXISTS', key('ready:' .. lane), key('throttles')) > 0 then return end
  local ring = key('ring:' .. lane)
  local length, count = plan(lane, ring, most)
  if is_short then count = most end
  local entries, tenants, ids = next_in_turn(ring, count), {}, {}
  for i = 1, #entries / 2 do tenants[i] = entries[2 * i - 1] end
  if not tenants[1] then return ids, false end

  -- No tenant may be due a second turn before the last has had one.
  local is_round = #tenants == count and parse_score(entries[2 * count]) <= parse_score(entries[2]) + length * format.USUAL_STRIDE
  local texts = not has_settings(tenants) and lists.read(lane, tenants)
  if not texts or not is_round and not has_one_each(texts) then return nil, false, count == most and entries end

  local changes, scores, at, score, from = lists.changes_to(lane), {}, 0, nil, nil
  for i = 1, #tenants do
    local turn = most - changes.taken
    if turn == 0 then break elseif turn > length then turn = length end
    if lists.pop(changes, tenants[i], texts[i], turn, ids) then
      if entries[2 * i] ~= from then from, score = entries[2 * i], parse_score(entries[2 * i]) end
      scores[at + 1] = digits(score + turn * format.USUAL_STRIDE)
      scores[at + 2], at = tenants[i], at + 2
    end
  end
  if at > 0 then call('ZADD', ring, unpack(scores)) end
  if changes.emptied[1] then call('ZREM', ring, unpack(changes.emptied)) end
  lists.save(changes)
  return ids, at > 0 or length > 1 and #tenants == count
end

return {take = take}
