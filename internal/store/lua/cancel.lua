-- Cancels submissions that are not final, and removes those that are to be discarded.
-- Arguments, per submission: ID, when it was submitted ("" for whichever has the ID), "cancel" or "discard".
-- Reply, a character per submission: "+", or "-" if it is gone.
--include exit

return once(function()
  allow_when_full()
  local ids, answers = load_arguments(2, 3), {}
  for n, id in ipairs(ids) do
    local rec, submitted, discard = load_kept(id), ARGV[3 * n], ARGV[3 * n + 1] == 'discard'
    if rec and (submitted == '' or submitted == rec.submitted) then
      if not is_final(rec) then cancel(rec) end
      if discard and records[id] then remove(rec) end
      if discard and rec.policy.unique_for then drop('unique:' .. id) end
      answers[n] = '+'
    elseif discard and not rec and string.find(call('GET', prefix .. 'unique:' .. id) or '-', '^' .. submitted .. '%d*,') then
      drop('unique:' .. id) -- the ID was still taken, though its submission has expired
      answers[n] = '+'
    else
      answers[n] = '-'
    end
  end
  return commit(table.concat(answers))
end)
