-- The one way out: every success, failure and cancellation passes through finish, apart from the plain
-- successes of fast/finish.lua, which need none of it.
local bounds = require('bounds')
local format = require('format')
local clock = require('lib.clock')
local holders = require('lib.holders')
local key = require('lib.partition').key
local records = require('lib.records')
local states = require('lib.states')
local tally = require('lib.tally')
local writes = require('lib.writes')
local call, get, has = redis.call, writes.get, records.has

local KEPT_ERRORS = 20

local copied = 0 -- bytes, into notices and the effect log

-- Tells a script that may fail many tasks to leave the rest for its next call.
local function has_copied_enough()
  return copied >= bounds.MAX_BYTES
end

-- detail is a JSON object with a reason and a message.
local function record_error(rec, detail)
  local lines = {}
  if has(rec, format.HAS_ERRORS) then
    for line in string.gmatch(get('errors', rec.id) or '', '[^\n]+') do lines[#lines + 1] = line end
  end
  local token = holders.is_held(rec) and rec.token or ''
  lines[#lines + 1] = clock.now_text .. ' ' .. clock.digits(rec.failures + 1) .. ' ' .. token .. ' ' .. detail
  writes.put('errors', rec.id, table.concat(lines, '\n', math.max(#lines - KEPT_ERRORS + 1, 1)))
  records.mark(rec, format.HAS_ERRORS)
end

-- Takes a task off its ready list if it is near the end. Further up, a claim will come to it soon enough.
local function withdraw(rec)
  if rec.tenant ~= '' then return require('lib.rings').withdraw(rec) end
  local list = key('ready:' .. rec.lane)
  if call('LPOS', list, rec.id, 'RANK', -1, 'MAXLEN', 500) then call('LREM', list, -1, rec.id) end
end

local function cancel_children(rec)
  local children = 'children:' .. rec.id
  for n = 1, tonumber(get(children, 'broods') or 0) or 0 do -- "brood" is the stored name of a child batch
    local ids = get(children, 'brood ' .. n)
    if not ids then break end
    require('lib.effects').post('orphaned', ids .. '\n' .. rec.id .. ' ' .. rec.submitted)
  end
end

local function tell_parent(rec)
  local detail = rec.state ~= format.CANCELLED and get(rec.state == format.DONE and 'bodies' or 'errors', rec.id)
  require('lib.effects').tell_parent(rec.policy, rec.state .. (detail or ''))
end

local function check_rights(rec)
  if rec.policy.parent or has(rec, format.AWAITS_CHILDREN) then require('lib.effects').check_rights() end
end

-- Gives a submission its final state.
local function finish(rec, state)
  local retention = require('lib.retention')
  local event = state == format.DONE and 'done' or state == format.FAILED and 'failed' or 'cancelled'
  check_rights(rec)
  if rec.state == format.READY then withdraw(rec) end
  states.move(rec, state)
  if require('lib.lanes').role(rec.lane) ~= format.ROLE_NOTICE then tally.add_ending(event, rec) end
  if rec.policy.deadline or rec.policy.hold_limit then writes.put_scored('deadlines', rec.id, false) end
  if rec.key ~= '' then require('lib.keys').finish(rec) end
  if has(rec, format.AWAITS_CHILDREN) then cancel_children(rec) end
  if rec.policy.parent then tell_parent(rec) end
  if rec.policy.undoes then require('lib.undo').tell(rec, state == format.DONE and 'done' or 'stopped') end
  if has(rec, format.HAS_UNDOS) then copied = copied + require('lib.undo').finish(rec) end
  if state == format.DONE and rec.marks ~= '' then retention.drop_saved_state(rec) end
  if state == format.FAILED then copied = copied + require('lib.notices').give(rec) end
  states.announce(rec, event)
  if not has(rec, format.KEPT_IN_LINE) then retention.start(rec) end
end

-- Cancels a submission from outside, whoever is running it.
local function cancel(rec)
  check_rights(rec)
  if holders.is_held(rec) then holders.revoke(rec, 'cancelled') end
  finish(rec, format.CANCELLED)
end

-- Fails a submission from outside, whoever is running it.
local function fail(rec, reason, message)
  check_rights(rec)
  record_error(rec, cjson.encode({reason = reason, message = message}))
  if holders.is_held(rec) then holders.revoke(rec, reason) end
  finish(rec, format.FAILED)
end

-- Fails a submission whose deadline or hold limit has passed, and says whether it did.
local function enforce_deadline(rec)
  local policy = rec.policy
  if policy.deadline and policy.deadline <= clock.now and not has(rec, format.DEADLINE_WAIVED) then
    fail(rec, 'deadline', 'the deadline passed')
  elseif policy.hold_limit and rec.key ~= '' and require('lib.keys').is_held_too_long(rec) then
    fail(rec, 'hold-limit', 'it kept its key for more than ' .. clock.digits(policy.hold_limit) .. ' ms')
  else
    return false
  end
  return true
end

return {
  has_copied_enough = has_copied_enough, record_error = record_error, finish = finish, cancel = cancel, fail = fail,
  enforce_deadline = enforce_deadline, withdraw = withdraw,
}
