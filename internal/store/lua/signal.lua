-- Stores a signal, and wakes its task if that waits for it.
-- Arguments: ID, name, value, the most signals that a task may have.
-- Reply: "+", or "gone", "final" or "full".
--include keys

return once(function()
  local rec, name = load(ARGV[2]), ARGV[3]
  if not rec or is_expired(rec) then return 'gone' end
  if is_final(rec) then return 'final' end
  local signals = 'signals:' .. rec.id
  local total, n = tonumber(get(signals, 'total') or 0), get(signals, 'count ' .. name) or '0'
  if total >= tonumber(ARGV[5]) then return 'full' end

  local signal = n .. ' ' .. name
  put(signals, 'value ' .. signal, ARGV[4])
  put(signals, 'count ' .. name, digits(n + 1))
  put(signals, 'total', digits(total + 1))
  mark(rec, SIGNALS)
  if has(rec, LISTENING) and get(signals, 'awaited') == signal then
    unmark(rec, LISTENING)
    make_ready(rec)
  end
  return commit('+')
end)
