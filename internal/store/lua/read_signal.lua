-- Reads a signal.
-- Arguments: ID, "<n> <name>".
-- Reply: its value or "", and 1 if there is none and a wait for it has timed out.

local stored = call('HMGET', prefix .. 'signals:' .. ARGV[2], 'value ' .. ARGV[3], 'until ' .. ARGV[3])
return {stored[1] or '', not stored[1] and stored[2] and tonumber(stored[2]) <= clock() and 1 or 0}
