-- Submits the children of a yield. A small spawn comes whole with the report that suspends its parent. A large one
-- would block Redis, so it is first staged in the list "spawn:<round>", a part at a time, where it has no effect.
-- The report then commits it, and its parts are released, again one at a time.
--
-- A part is pairs of a field and its value for the parent's hash. The value of a field "" is a child batch to submit.
-- The hash "spawns" has "<parent> <submitted> <token>" for each staged round, with no token once it is committed.
local format = require('format')
local clock = require('lib.clock')
local effects = require('lib.effects')
local key = require('lib.partition').key
local records = require('lib.records')
local states = require('lib.states')
local writes = require('lib.writes')
local call, get, put = redis.call, writes.get, writes.put

local SHORTEST_WAIT, LONGEST_WAIT = 500, 30000 -- milliseconds, for room in a full Redis
local OVERDRAFT, OVERDRAFT_PERIOD = 300000, 10000 -- bytes for each partition, in milliseconds

-- Returns a function that reads the next "<length>:<bytes>" of text, or nil at its end.
local function sized_fields(text)
  local at = 1
  return function()
    local size, from = string.match(text, '^(%d+):()', at)
    if not size then return nil end
    at = from + size
    return string.sub(text, from, at - 1)
  end
end

-- field reads the part. Its fields go in the hash children, if that is given. ended_parent is "<ID> <submitted>" if
-- the parent no longer waits for the children, which are then cancelled as the earlier ones were.
local function apply_part(field, children, ended_parent)
  for name in field do
    local value = field() or ''
    if name == '' then
      effects.post('submit', value)
    elseif children then
      put(children, name, value)
    end
    if ended_parent and string.find(name, '^brood ') then effects.post('orphaned', value .. '\n' .. ended_parent) end
  end
end

-- Returns whether the part was next in its round, and so has been added.
local function stage(rec, round, index, part)
  local parts = key('spawn:' .. round)
  if call('LLEN', parts) ~= tonumber(index) then return false end
  call('RPUSH', parts, part)
  put('spawns', round, rec.id .. ' ' .. rec.submitted .. ' ' .. rec.token)
  return true
end

local function drop(round)
  writes.drop('spawn:' .. round)
  put('spawns', round, false)
end

-- Returns whether all the parts of a round are staged, and so have been committed. If not, they are dropped.
local function commit(rec, round, parts)
  if call('LLEN', key('spawn:' .. round)) ~= tonumber(parts) then
    drop(round)
    return false
  end
  put('spawns', round, rec.id .. ' ' .. rec.submitted .. ' ')
  return true
end

-- Releases the next part of a round that is committed, or drops one whose run has ended without committing it.
-- Returns whether a part was released.
local function advance(round)
  local id, submitted, token = string.match(get('spawns', round) or '', '^([^ ]+) (%d+) (.*)$')
  local parent = id and records.load(id)
  if parent and parent.submitted ~= submitted then parent = nil end
  if token ~= '' then
    if not require('lib.holders').is_held_by(parent, token) then drop(round) end
    return false
  end

  local parts, children = key('spawn:' .. round), 'children:' .. id
  effects.check_rights()
  local part = call('LPOP', parts)
  if call('LLEN', parts) == 0 then put('spawns', round, false) end
  if not part then return false end
  local is_latest = parent and get(children, 'round') == round
  local is_awaited = is_latest and records.has(parent, format.AWAITS_CHILDREN) and not records.is_final(parent)
  apply_part(sized_fields(part), is_latest and children, not is_awaited and id .. ' ' .. submitted)
  return true
end

-- Returns whether a child may spawn so many bytes though Redis is full. Were none allowed to, children that fill
-- Redis and each need a child of their own would never end.
local function overdraw(rec, bytes)
  if not rec.policy.parent then return false end
  local ends, left = string.match(call('GET', key('overdraft')) or '', '^(%d+) (%-?%d+)$')
  if not ends or tonumber(ends) <= clock.now then ends, left = clock.now + OVERDRAFT_PERIOD, OVERDRAFT end
  if tonumber(left) <= 0 then return false end
  require('lib.lapses').keep_until('overdraft', tonumber(ends))
  call('SET', key('overdraft'), clock.digits(tonumber(ends)) .. ' ' .. clock.digits(left - bytes))
  return true
end

-- Hands a task back whose children found no room. It uses no attempt, and stores nothing of its run, since a handler
-- that resumes need not give its children again. The longer it has waited, the later it tries again.
local function wait_for_room(rec)
  local longest = math.min(math.max((clock.now - rec.submitted / 1000) / 4, SHORTEST_WAIT), LONGEST_WAIT)
  local delay = math.floor(longest * (0.5 + clock.micros_text % 1000 / 2000))
  records.mark(rec, format.POSSIBLE_DUPLICATE)
  require('lib.pauses').pause(rec, format.RETRYING, 'retrying', delay)
  if not call('GET', key('starved')) then states.log('starved parent ' .. rec.id) end
  call('SET', key('starved'), rec.id, 'PX', string.format('%d', math.floor(2 * longest) + 5000))
end

return {
  sized_fields = sized_fields, apply_part = apply_part, stage = stage, drop = drop, commit = commit, advance = advance,
  overdraw = overdraw, wait_for_room = wait_for_room,
}
