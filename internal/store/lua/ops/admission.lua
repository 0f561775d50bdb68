-- Takes or frees the lock under which submits to capped queues count the backlog and add to it.
-- Arguments: token, and how long to hold the lock, or 0 to free it.
-- Reply: 1 if the token holds the lock, else 0.
--unconfirmed
local locks = require('lib.lasting_locks')
local key = require('lib.partition').key

local lock, copy, token = key('admission'), key('admission:lease'), ARGV[2]
local holder = locks.holder(lock, copy)
if holder and holder ~= token then return 0 end
if ARGV[3] == '0' then locks.release(lock, copy) else locks.grant(lock, copy, token, ARGV[3]) end
return 1
