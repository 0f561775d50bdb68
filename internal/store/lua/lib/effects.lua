-- Carries effects to other partitions. The script that causes an effect appends it to its own partition's
-- effect log, in the same step, and upkeep delivers it. Each partition remembers the last entry that it has had
-- from each other one, and so applies none twice.
local news = require('lib.news')
local key = require('lib.partition').key
local states = require('lib.states')
local writes = require('lib.writes')
local call = redis.call

local posted, may_post = {}, false

-- A worker that meets no children needs no right to streams. So whatever may post calls this before it writes anything.
local function check_rights()
  if not may_post then require('lib.rights').insist('xadd', key('outbox'), 'a task with children or a parent') end
  may_post = true
end

-- data begins with the ID of a submission in the partition that the effect is for.
local function post(kind, data)
  check_rights()
  posted[#posted + 1] = {kind, data}
end

-- outcome is a final state, followed by the result or the errors.
local function tell_parent(policy, outcome)
  post('ended', policy.parent .. ' ' .. policy.slot .. ' ' .. outcome)
end

-- Returns whether entries of the source partition's log are all new here, and from then on they are not.
-- entries is one entry, or "<first> <last>" for all of those in that range that are for this partition.
local function accept(source, entries)
  local time, serial = string.match(entries, '^(%d+)-(%d+)')
  local last_time, last_serial = string.match(writes.get('inbox', source) or '', '^(%d+)-(%d+)$')
  if not last_time then last_time, last_serial = '0', '0' end -- if it is damaged, a repeat is better than a loss
  if tonumber(time) < tonumber(last_time) or time == last_time and tonumber(serial) <= tonumber(last_serial) then
    return false
  end
  writes.put('inbox', source, string.match(entries, '[^ ]+$'))
  return true
end

states.after_records(function()
  -- Whoever has the turn reads on to the end of the log.
  if posted[1] and call('EXISTS', key('outbox:turn')) == 0 then news.upkeep_due(0) end
  for _, effect in ipairs(posted) do call('XADD', key('outbox'), '*', effect[1], effect[2]) end
end)

return {check_rights = check_rights, post = post, tell_parent = tell_parent, accept = accept}
