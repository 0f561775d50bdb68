-- Adds tasks to where claims find them. A place is a lane and a tenant, joined as a record stores them. Tasks with
-- no tenant wait in the list "ready:<lane>", and lib/tenant_lists.lua keeps the others.
local format = require('format')
local bulk = require('lib.bulk')
local partition = require('lib.partition')

local function push_to_list(lane, ids, to_front)
  if to_front then
    local backwards = {}
    for i, id in ipairs(ids) do backwards[#ids + 1 - i] = id end
    ids = backwards
  end
  bulk.write(to_front and 'LPUSH' or 'RPUSH', 'ready:' .. lane, ids)
  if partition.is_raised and ids[1] and redis.call('EXISTS', partition.key('ring:' .. lane)) == 1 then
    require('lib.rings').wake_for_list(lane)
  end
end

-- owners has the tenant of each of ids. Returns whether one of them is crowded.
local function push_to_tenants(lane, ids, owners, to_front)
  local newcomers, longest = require('lib.tenant_lists').push(lane, ids, owners, to_front)
  local rings = newcomers[1] and require('lib.rings')
  if rings and rings.join(lane, newcomers) then rings.wake(lane) end
  return longest >= format.CROWDED * 15 -- the bytes of so many random IDs, since counting them would cost more
end

-- places has lists of IDs by their place. The tasks must not have been counted as ready yet.
local function push(places, to_front)
  local by_lane = {}
  for place, ids in pairs(places) do
    local at = partition.is_raised and string.find(place, '\t', 1, true)
    if not at then
      push_to_list(place, ids, to_front)
    elseif ids[1] then
      local lane, tenant = string.sub(place, 1, at - 1), string.sub(place, at)
      local tasks = by_lane[lane] or {ids = {}, owners = {}}
      for _, id in ipairs(ids) do tasks.owners[#tasks.ids + 1], tasks.ids[#tasks.ids + 1] = tenant, id end
      by_lane[lane] = tasks
    end
  end
  for lane, tasks in pairs(by_lane) do push_to_tenants(lane, tasks.ids, tasks.owners, to_front) end
end

return {push = push, push_to_tenants = push_to_tenants}
