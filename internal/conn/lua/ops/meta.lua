-- Stores a namespace's settings unless it has some, and raises its format version. Belongs to no partition.
-- KEYS[1]  the namespace's meta hash
-- ARGV     the least format version, the partition count (0 to store nothing)
-- Reply    the stored format version and partition count
--unconfirmed
local call = redis.call

require('lib.rights').insist('exists hmget', KEYS[1], 'opening a grid')
if call('EXISTS', KEYS[1]) == 0 then
  if ARGV[2] ~= '0' then call('HSET', KEYS[1], 'format', ARGV[1], 'partitions', ARGV[2]) end
elseif ARGV[2] ~= '0' then
  local stored = tonumber(call('HGET', KEYS[1], 'format') or '')
  if stored and stored > 0 and stored < tonumber(ARGV[1]) then call('HSET', KEYS[1], 'format', ARGV[1]) end
end
return call('HMGET', KEYS[1], 'format', 'partitions')
