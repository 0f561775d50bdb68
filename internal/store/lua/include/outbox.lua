-- Carries effects to other partitions. An effect is appended by the script that causes it, and is
-- applied once: each partition remembers the last one that it has had from each other.
--include states

-- data begins with the ID of a submission in the partition that it is for.
local function post(kind, data)
  effects[#effects + 1] = {kind, data}
end

local function is_news(source, entry)
  local time, serial = string.match(entry, '^(%d+)-(%d+)$')
  local last_time, last_serial = string.match(get('inbox', source) or '0-0', '^(%d+)-(%d+)$')
  if tonumber(time) < tonumber(last_time) or time == last_time and tonumber(serial) <= tonumber(last_serial) then
    return false
  end
  put('inbox', source, entry)
  return true
end

-- outcome is a final state and then the result or the errors.
local function tell_parent(policy, outcome)
  post('ended', policy.parent .. ' ' .. policy.slot .. ' ' .. outcome)
end
