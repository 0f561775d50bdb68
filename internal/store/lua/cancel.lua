-- Cancels a submission unless it is final, and removes it if asked to.
-- Arguments: ID, "cancel" or "discard".
-- Reply: "+", or "-" if there is no such submission.
--include exit

return once(function()
  allow_when_full()
  local id = ARGV[2]
  local rec = load_kept(id)
  if not rec then return commit('-') end
  if not is_final(rec) then cancel(rec) end
  if ARGV[3] == 'discard' and records[id] then remove(rec) end
  return commit('+')
end)
