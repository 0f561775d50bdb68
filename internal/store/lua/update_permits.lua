-- Renews or gives back permits of a limited task type.
-- Arguments: type, how long they last from now (0 to give them back), the microseconds between two
--   starts, how many starts went unused, the permits.

return once(function()
  local permits, pace, life = prefix .. 'permits:' .. ARGV[2], prefix .. 'pace:' .. ARGV[4] .. ':' .. ARGV[2], tonumber(ARGV[3])
  allow_when_full()
  if life > 0 then
    local expiry = string.format('%.0f', clock() + life)
    for i = 6, #ARGV do call('ZADD', permits, 'XX', expiry, ARGV[i]) end
    if call('PTTL', permits) < life then call('PEXPIRE', permits, life) end
    return
  end
  if #ARGV > 5 then call('ZREM', permits, unpack(ARGV, 6)) end
  if call('EXISTS', pace) == 1 then call('DECRBY', pace, string.format('%.0f', ARGV[4] * ARGV[5])) end
  publish('work', 'freed ' .. ARGV[2])
end)
