-- An operator's action on submissions.
-- Arguments: "retry", "run-now", "cancel" or "remove", then per submission its ID, and the states that it
--   may be in followed by its time of submitting, or "" to take it as it is.
-- Reply, a character per submission: "+", "-" if it is gone or has changed, "!" if the action does not apply.
--include revive

local actions = {}

function actions.retry(rec)
  if rec.state ~= FAILED and rec.state ~= CANCELLED or string.find(rec.lane, ':l$') then return false end
  revive(rec)
  return true
end

actions['run-now'] = function(rec)
  if rec.due == '' or is_final(rec) or has(rec, LISTENING) then return false end
  if rec.state == BLOCKED then
    rec.due = ''
    save(rec)
  else
    make_ready(rec)
  end
  return true
end

function actions.cancel(rec)
  if is_final(rec) then return false end
  cancel(rec)
  return true
end

function actions.remove(rec)
  actions.cancel(rec)
  if records[rec.id] then remove(rec) end
  if rec.policy.unique_for then drop('unique:' .. rec.id) end
  return true
end

return once(function()
  allow_when_full()
  local ids, answers = load_arguments(3, 2), {}
  for n, id in ipairs(ids) do
    local rec, seen = load_kept(id), ARGV[2 * n + 2]
    if not rec or seen ~= '' and not string.find(seen, '^%a*' .. rec.state .. '%a*' .. rec.submitted .. '$') then
      answers[n] = '-'
    else
      answers[n] = actions[ARGV[2]](rec) and '+' or '!'
    end
  end
  return commit(table.concat(answers))
end)
