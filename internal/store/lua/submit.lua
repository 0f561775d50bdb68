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
end

return once(function()
  local ids, answers = load_arguments(3, 3), {}

  local due, text
  for n, id in ipairs(ids) do
    local start = ARGV[3 * n - 1]
    if start ~= '' then
      local relative, time
      relative, time, text = string.match(start, '^(%+?)(%d+) (.*)$')
      due = tonumber(time) + (relative == '' and 0 or now)
    end
    local existing = records[id] and load_kept(id)
    if existing then
      answers[n] = existing.submitted .. ',' .. existing.lane
    else
      create(id, due, text, ARGV[3 * n + 1])
      answers[n] = '+'
    end
  end
  return commit(submitted .. ' ' .. table.concat(answers, ' '))
end)
