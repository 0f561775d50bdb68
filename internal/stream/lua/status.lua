-- Describes a shard.
-- Arguments: queue, shard.
-- Reply: its owner, its backlog, its dead letters, the age of its oldest event, its cap, why it is held, and 1 if
--   it is paused.
--unconfirmed
--include shard

local oldest = call('XRANGE', stream, '-', '+', 'COUNT', 1)[1]
local shard = call('HMGET', state, 'cap', 'held', 'paused')
return {
  call('GET', owner) or '', call('XLEN', stream), call('XLEN', dead),
  oldest and clock() - string.match(oldest[1], '%d+$') or 0, tonumber(shard[1] or 0), shard[2] or '', shard[3] and 1 or 0,
}
