-- Stores a batch of submissions.
-- Arguments: the version of the routes that were applied (and " <partition> <entry>" if the batch comes
--   from an outbox), then per submission: start, ID, payload.
--   start is "<how> <record>", with the record in state "-"; "" repeats the one before. how is
--   "+<delay>", "@<time>", "=<lease>" for work that the submitter holds, or "?0" to store nothing.
-- Reply: "stale" if there are newer routes. Else the time, then a word per submission: "+" if it was
--   stored, "?" if it was not, or "<submitted>,<lane>" of the one that has its ID.
--include exit

local submitted = birth_time()

local function holds_its_id(rec)
  local policy = rec.policy
  if not is_final(rec) or has(rec, PINNED) then return true end
  if policy.unique_for then return rec.submitted / 1000 + policy.unique_for > now end
  return not policy.reusable
end

-- Returns who has the ID, if anyone does.
local function owner_of(id, policy)
  local rec = load_kept(id)
  if rec then return holds_its_id(rec) and rec.submitted .. ',' .. rec.lane end
  return policy.unique_for and call('GET', prefix .. 'unique:' .. id)
end

local function admit(id, text, how, amount)
  if records[id] then remove(records[id]) end
  local rec = create(id, text, submitted)
  local policy = rec.policy
  if policy.deadline then set_alarm('deadlines', id, policy.deadline) end
  if policy.unique_for then call('SET', prefix .. 'unique:' .. id, submitted .. ',' .. rec.lane, 'PX', digits(policy.unique_for)) end

  local due = how == '+' and after(amount) or amount
  if how == '=' then
    move(rec, HELD)
    grant_lease(rec.token, amount, {id})
  elseif rec.key ~= '' then
    keys().join(rec, due)
  elseif due > now then
    wait_until(rec, DELAYED, due)
  else
    make_ready(rec)
  end
  return rec
end

return once(function()
  local version, source, entry = string.match(ARGV[2], '^(%d+) ?(%d*) ?(.*)$')
  if tonumber(get('routes', 'version') or 0) > tonumber(version) then return 'stale' end
  if source ~= '' then
    allow_when_full() -- it was accepted before, and a parent that waits for it is part of the backlog
    if not is_news(source, entry) then return 'known' end
  end
  local ids, answers = load_arguments(4, 3), {}
  local how, amount, text, policy, model
  for n, id in ipairs(ids) do
    local start = ARGV[3 * n]
    if start ~= '' then
      how, amount, text = string.match(start, '^(.)(%d+) (.*)$')
      amount, policy, model = tonumber(amount), template_of(text).__index.policy, nil
    end
    local answer
    if follow(model, id) then
      append(to_back, model.lane, id)
    else
      answer = owner_of(id, policy) or how == '?' and '?'
      if not answer then
        local rec = admit(id, text, how, amount)
        model = rec.plain and rec.state == READY and not stored[id] and rec
      end
    end
    if not answer then
      put('bodies', id, ARGV[3 * n + 2])
      if policy.session then put_scored('session:' .. policy.session, submitted .. ' ' .. id, '0') end
    elseif policy.parent then
      tell_parent(policy, FAILED .. NOW .. ' 1  {"reason":"duplicate","message":"another submission has its ID"}')
    end
    answers[n] = answer or '+'
  end
  return commit(submitted .. ' ' .. table.concat(answers, ' '))
end)
