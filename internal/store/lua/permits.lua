-- Grants runs of a limited task type, on that type's home partition. A replay gets the same answer.
-- Arguments: type, token, runs wanted, how long a permit lasts, the cap on concurrency (0 for none), the
--   microseconds between two starts (0 for no rate limit), the burst.
-- Reply: "<granted> <milliseconds after which to ask again>".
--include writes

return once(function()
  -- Each rate has a pace of its own, so that what was booked at a slow one does not hold up a faster one.
  local permits, pace = 'permits:' .. ARGV[2], prefix .. 'pace:' .. ARGV[7] .. ':' .. ARGV[2]
  local granted, life, cap, gap, burst = tonumber(ARGV[4]), ARGV[5], tonumber(ARGV[6]), tonumber(ARGV[7]), tonumber(ARGV[8])
  local wait = 0
  allow_when_full()

  if cap > 0 then
    call('ZREMRANGEBYSCORE', prefix .. permits, '-inf', NOW)
    granted = math.max(math.min(granted, cap - call('ZCARD', prefix .. permits)), 0)
    if granted == 0 then wait = earliest(permits) - now end
  end
  if gap > 0 and granted > 0 then
    -- booked is when the starts so far will have been paid for; a burst may run ahead of that.
    local micros = now * 1000
    local booked = math.max(tonumber(call('GET', pace) or 0), micros)
    granted = math.max(math.min(granted, math.floor(burst - (booked - micros) / gap)), 0)
    if granted == 0 then
      wait = math.ceil((booked - (burst - 1) * gap - micros) / 1000)
    else
      booked = booked + granted * gap
      call('SET', pace, digits(booked), 'PX', string.format('%.0f', math.ceil((booked - micros) / 1000) + 1000))
    end
  end
  if cap > 0 and granted > 0 then
    for n = 1, granted do put_scored(permits, ARGV[3] .. ' ' .. n, digits(now + life)) end
    flush_writes()
    if call('PTTL', prefix .. permits) < tonumber(life) then call('PEXPIRE', prefix .. permits, life) end
  end
  return string.format('%.0f %.0f', granted, wait)
end)
