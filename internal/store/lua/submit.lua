-- Stores a batch of submissions.
-- Arguments, per submission: start, ID, payload. start is "<due> <record>", where due is "+<delay>"
--   or a time, and the record is in state "-"; an empty start repeats the one before.
-- Reply: the time, then a word per submission: "+" if it was stored, or the lane of the one that has its ID.
--include exit

local function create(id, due, text, payload)
  local rec = decode(id, text)
  records[id] = rec
  rec.submitted = NOW
  put('bodies', id, payload)
  if rec.policy.deadline then set_alarm('deadlines', id, rec.policy.deadline) end
  if due > now then wait_until(rec, DELAYED, due) else make_ready(rec) end
end

return once(function()
  local ids, answers = {}, {}
  for i = 3, #ARGV, 3 do ids[#ids + 1] = ARGV[i] end
  load_all(ids)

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
      answers[n] = existing.lane
    else
      create(id, due, text, ARGV[3 * n + 1])
      answers[n] = '+'
    end
  end
  return commit(NOW .. ' ' .. table.concat(answers, ' '))
end)
