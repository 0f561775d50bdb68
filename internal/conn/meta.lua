-- Stores a namespace's settings unless it has some. Belongs to no partition.
-- KEYS[1]  the namespace's meta hash
-- ARGV     format version, partition count (0 to store nothing)
-- Reply    the stored format version and partition count
--unconfirmed
if call('EXISTS', KEYS[1]) == 0 and ARGV[2] ~= '0' then
  call('HSET', KEYS[1], 'format', ARGV[1], 'partitions', ARGV[2])
end
return call('HMGET', KEYS[1], 'format', 'partitions')
