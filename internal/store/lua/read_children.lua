-- Reads fields of a parent's hash. A reply that grows large ends early.
-- Arguments: the parent's ID, the fields. Reply: their values, "" for one that is absent.

local reply, bytes = {}, 0
for i = 3, #ARGV do
  reply[i - 2] = call('HGET', prefix .. 'children:' .. ARGV[2], ARGV[i]) or ''
  bytes = bytes + #reply[i - 2]
  if bytes >= 4 * 1024 * 1024 then break end
end
return reply
