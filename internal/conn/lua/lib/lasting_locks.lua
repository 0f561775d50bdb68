-- Keeps locks that outlast an eviction. All releases go by a key that expires with the lock. Redis may evict a key with a
-- lifetime, so a second key has "<end> <token>" without one, from which the first is restored. Each function takes
-- the full names of both.
local call = redis.call

-- Returns the token that has the lock, if any has.
local function holder(lock, copy)
  local token = call('GET', lock)
  if token then return token end
  local ends, copied = string.match(call('GET', copy) or '', '^(%d+) (.*)$')
  local clock = ends and require('lib.clock')
  if not ends or tonumber(ends) <= clock.now then return false end
  require('lib.partition').allow_when_full()
  call('SET', lock, copied, 'PX', clock.digits(ends - clock.now))
  return copied
end

local function grant(lock, copy, token, duration)
  local clock = require('lib.clock')
  call('SET', lock, token, 'PX', duration)
  call('SET', copy, clock.digits(clock.now + duration) .. ' ' .. token)
end

local function release(lock, copy)
  call('DEL', lock, copy)
end

return {holder = holder, grant = grant, release = release}
