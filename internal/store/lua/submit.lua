-- Stores a batch of submissions.
-- Arguments, per submission: start, ID, payload. start is "<due> <record>", where due is "+<delay>"
--   or a time, and the record is in state "-"; an empty start repeats the one before.
-- Reply: the time, then a word per submission: "+" if it was stored, or "<submitted>,<lane>" of the
--   one that has its ID.
--include exit

-- In microseconds, which tells apart submissions that have one ID in turn.
local time = call('TIME')
local submitted = time[1] .. string.format('%06d', tonumber(time[2]))

local function create(id, due, text, payload)
  local rec = decode(id, text)
  records[id] = rec
  rec.submitted = submitted
  put('bodies', id, payload)
  if rec.policy.deadline then set_alarm('deadlines', id, rec.policy.deadline) end
  if due > now then wait_until(rec, DELAYED, due) else make_ready(rec) end
  return rec
end

return once(function()
  local ids, answers = load_arguments(3, 3), {}

  local due, text, model
  for n, id in ipairs(ids) do
    local start = ARGV[3 * n - 1]
    if start ~= '' then
      local relative, at
      relative, at, text = string.match(start, '^(%+?)(%d+) (.*)$')
      due, model = tonumber(at) + (relative == '' and 0 or now), nil
    end
    answers[n] = '+'
    if follow(model, id) then
      append(to_back, model.lane, id)
      put('bodies', id, ARGV[3 * n + 1])
    elseif load_kept(id) then
      answers[n] = records[id].submitted .. ',' .. records[id].lane
    else
      local rec = create(id, due, text, ARGV[3 * n + 1])
      model = rec.plain and rec.state == READY and not stored[id] and rec
    end
  end
  return commit(submitted .. ' ' .. table.concat(answers, ' '))
end)
