-- Writes the counters: how many submissions each lane has in each state, and the totals that only grow.
-- lib/tally.lua gathers changes to them, for a caller that has many.
local format = require('format')
local partition = require('lib.partition')
local call, key = redis.call, partition.key

-- A counter is deleted at zero. A ready list goes with it, since what that still holds is no longer ready. So
-- ready tasks are counted after they have joined their list.
local function count(state, lane, delta)
  local is_ready = state == format.READY
  local hash, field = key(is_ready and 'ready' or 'counts'), is_ready and lane or state .. ' ' .. lane
  local sum = call('HINCRBY', hash, field, string.format('%d', delta))
  if sum <= 0 then
    call('HDEL', hash, field)
    if is_ready then call('UNLINK', key('ready:' .. lane)) end
    local has_ring = is_ready and partition.is_raised and
      call('EXISTS', key('ring:' .. lane), key('tenant-lists:' .. lane), key('newcomers:' .. lane)) > 0
    if has_ring then require('lib.rings').drop(lane) end
  elseif sum == delta and is_ready then
    require('lib.idle').wake(lane, sum)
  end
end

-- amounts has, by the name of a total, how much to add to it.
local function add_to_totals(lane, amounts)
  local totals, queue, task_type = key('totals'), string.match(lane, format.LANE_QUEUE_TYPE_FLAGS)
  for name, amount in pairs(amounts) do
    if amount > 0 then
      call('HINCRBY', totals, name .. ' ' .. queue .. ':' .. task_type, string.format(amount < 2 ^ 31 and '%d' or '%.0f', amount))
    end
  end
end

return {count = count, add_to_totals = add_to_totals}
