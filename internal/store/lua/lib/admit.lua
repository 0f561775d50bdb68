-- Stores submissions of any kind. ops/submit.lua describes the arguments and the reply.
local format = require('format')
local clock = require('lib.clock')
local partition = require('lib.partition')
local records = require('lib.records')
local retention = require('lib.retention')
local states = require('lib.states')
local writes = require('lib.writes')
local call, key, micros, now = redis.call, partition.key, clock.micros_text, clock.now

local DUPLICATE_CHILD = ' 1  {"reason":"duplicate","message":"another submission has its ID"}'

local function holds_its_id(rec)
  local policy = rec.policy
  if not records.is_final(rec) or records.has(rec, format.KEPT_IN_LINE) then return true end
  if policy.unique_for then return rec.submitted / 1000 + policy.unique_for > now end
  return not policy.reusable
end

-- Returns "<submitted>,<lane>" of the submission that has the ID, if any does.
local function owner_of(id, policy)
  local rec = retention.load_kept(id)
  if rec then return holds_its_id(rec) and rec.submitted .. ',' .. rec.lane end
  return policy.unique_for and (require('lib.reservations').find(id))
end

local function admit(id, text, how, amount)
  local previous = records.load(id)
  if previous then retention.remove(previous) end
  local rec = records.create(id, text)
  local policy = rec.policy
  if policy.deadline then states.set_alarm('deadlines', id, policy.deadline) end
  if policy.unique_for then call('SET', key('unique:' .. id), micros .. ',' .. rec.lane, 'PX', clock.digits(policy.unique_for)) end
  if policy.session then writes.put_scored('session:' .. policy.session, micros .. ' ' .. id, '0') end

  local due = how == '+' and clock.after(amount) or amount
  if how == '=' then
    states.move(rec, format.HELD)
    require('lib.claims').grant_lease(rec.token, amount, id, 1)
  elseif rec.key ~= '' then
    require('lib.keys').join(rec, due)
  elseif due > now then
    states.wait_until(rec, format.DELAYED, due)
  else
    states.make_ready(rec)
  end
end

local function type_in(lane)
  return (select(2, string.match(lane, format.LANE_QUEUE_TYPE_FLAGS)))
end

-- No caller hears what becomes of an outbox's row, so one whose ID another type has is not a mere duplicate. Either that
-- or a full queue stops the row's key, which is then added to stopped.
local function judge_relayed(answer, draft, stopped)
  local its_type = type_in(string.match(answer, '^%d+,(.*)$') or draft.lane)
  if its_type ~= type_in(draft.lane) then answer = '!' .. (its_type or '') end
  if draft.key ~= '' and string.find(answer, '^[?!]') then stopped[draft.key] = true end
  return answer
end

-- A user who only submits need not have the rights to remove a submission, until one is to be replaced.
local function check_rights(ids)
  for _, id in ipairs(ids) do
    local rec = records.load(id)
    if rec and (not holds_its_id(rec) or records.is_expired(rec)) then
      require('lib.rights').insist(rec.marks == '' and 'hdel zrem' or 'hdel zrem unlink', key('records'), 'using an ID again')
    end
  end
end

local function all(first_run, first_pair, is_relayed)
  local ids, answers, stopped = records.prefetch_arguments(first_pair, 2), {}, {}
  check_rights(ids)
  for run = first_run, first_pair - 1 do
    local header, tenants = ARGV[run], nil
    if partition.is_raised then header, tenants = require('lib.tenants').cut_run(header) end
    local size, how, amount, text = string.match(header, '^(%d+) (.)(%d+) (.*)$')
    local policy = records.policy_in(text)
    local merge = policy.debounce and require('lib.debounce').merger(text .. (tenants and tenants[1] or ''), policy, how ~= '?')
    local draft = is_relayed and require('format.record').parse(text)
    local before = #answers
    for n = before + 1, before + size do
      local id, is_behind = ids[n], draft and stopped[draft.key]
      local merged = merge and not is_behind and merge(ARGV[first_pair + 2 * n - 1])
      local answer = merged and '=' .. merged.submitted .. ',' .. merged.id or is_behind and '?'
      answer = answer or owner_of(id, policy) or how == '?' and '?'
      if answer and draft then
        answer = judge_relayed(answer, draft, stopped)
      elseif not answer then
        admit(id, tenants and text .. tenants[n - before] or text, how, tonumber(amount))
        writes.put('bodies', id, ARGV[first_pair + 2 * n - 1])
      elseif policy.parent then
        require('lib.effects').tell_parent(policy, format.FAILED .. clock.now_text .. DUPLICATE_CHILD)
      end
      answers[n] = answer or '+'
    end
  end
  return states.commit(micros .. ' ' .. table.concat(answers, ' '))
end

return {all = all}
