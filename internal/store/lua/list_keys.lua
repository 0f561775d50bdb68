-- Reads the locks of a partition.
-- Arguments: "one" and a key; or "all" or "parked", and a cursor, which starts and ends at 0.
-- Reply: the next cursor, the time, then per key its name, its lock as described, and its head's record.
--unconfirmed
--include locks

local which, names, cursor = ARGV[2], {ARGV[3]}, '0'
if which ~= 'one' then
  local page = which == 'all' and call('HSCAN', prefix .. 'locks', ARGV[3], 'COUNT', 100) or
    call('ZSCAN', prefix .. 'parked', ARGV[3], 'COUNT', 100)
  names, cursor = {}, page[1]
  for i = 1, #page[2], 2 do names[#names + 1] = page[2][i] end
end

local reply = {cursor, now}
for _, key in ipairs(names) do
  reply[#reply + 1] = {key, describe_lock(key), get('records', read_lock(key).head) or ''}
end
return reply
