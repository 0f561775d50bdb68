-- Removes keys when their time is up, in place of Redis's own lifetimes. Under a volatile-* eviction policy, a full Redis
-- deletes any key that has one of those, so nothing that a guarantee rests on may. A key can outlast its time here, so
-- what it holds must tell its readers that it is over.
local clock = require('lib.clock')
local key = require('lib.partition').key
local call = redis.call

-- Removes up to so many keys whose time is up.
local function sweep(most)
  local names = call('ZRANGEBYSCORE', key('lapses'), '-inf', clock.now_text, 'LIMIT', '0', most)
  for _, name in ipairs(names) do
    -- One that has a lifetime has since been written by the original release.
    if call('PTTL', key(name)) == -1 then call('DEL', key(name)) end
  end
  if names[1] then call('ZREM', key('lapses'), unpack(names)) end
end

-- Has a key removed after a time, unless it was to stay longer. Each new one sweeps a few, since a namespace that has only
-- event queues gets no upkeep.
local function keep_until(name, time)
  if call('ZADD', key('lapses'), 'GT', clock.digits(time), name) == 1 then sweep('4') end
end

-- Takes away the lifetime that the original release has given a sorted set. The least ACL has no PERSIST.
local function persist_sorted(name)
  if call('PTTL', key(name)) < 0 then return end
  local members, scored = call('ZRANGE', key(name), '0', '-1', 'WITHSCORES'), {}
  for i = 1, #members, 2 do scored[i], scored[i + 1] = members[i + 1], members[i] end
  call('DEL', key(name))
  require('lib.bulk').write('ZADD', name, scored)
end

-- Returns whether the caller's ACL allows all this. That of one who only submits or sends need not.
local function is_allowed()
  for command in string.gmatch('ZADD ZRANGEBYSCORE ZREM PTTL DEL', '%u+') do
    if require('lib.rights').is_denied(command, key('lapses')) then return false end
  end
  return true
end

-- For a key that is written often, and keeps its own end. Returns an end that is at least a while from now, or nil if the
-- key must have a lifetime after all.
local function extend(name, ends, while_ms)
  if (tonumber(ends or '') or 0) - while_ms >= clock.now then return ends end
  if not is_allowed() then return nil end
  local later = math.ceil(clock.now + 1.25 * while_ms) -- longer than it must last, so that few calls have to move it
  keep_until(name, later)
  return clock.digits(later)
end

return {is_allowed = is_allowed, extend = extend, sweep = sweep, keep_until = keep_until, persist_sorted = persist_sorted}
