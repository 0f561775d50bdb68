-- For a shard's owner: deals with an event that cannot be delivered.
-- Arguments: queue, shard, token, "bury" to move it to the dead letters or "hold" to stop the shard at it,
--   its position, the cause.
-- Reply: 1, or nil if the token is not the owner's.
--include shard

if not owned_by(ARGV[4]) then return nil end
allow_when_full()
if ARGV[5] == 'hold' then
  call('HSET', state, 'held', ARGV[6] .. ' ' .. ARGV[7])
  return 1
end
local entry = call('XRANGE', stream, ARGV[6] .. '-0', ARGV[6] .. '-9999999999999999', 'COUNT', 1)[1]
if entry then
  call('XADD', dead, '*', 'e', entry[2][2], 'id', entry[1], 'cause', ARGV[7])
  call('XDEL', stream, entry[1])
end
return 1
