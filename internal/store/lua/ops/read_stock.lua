-- Reads how many ready tasks could fill a batch, and how long they have waited.
-- Arguments: the queue, the type, and 1 if only the lanes for tasks with no key count.
-- Reply, per lane: its name, its count, the milliseconds that its first task has waited, and 1 if it has tenants.
--unconfirmed
local format = require('format')
local clock = require('lib.clock')
local partition = require('lib.partition')
local call, key = redis.call, partition.key

local MOST_TENANTS = 64 -- that are looked at in one lane
local MOST_AGES = 16 -- of those, whose first task is read

local function waited(id)
  local since = require('lib.waiting').since(id)
  return since and clock.now - since
end

-- Entries that are no longer ready may lead a list, so the strides over them grow. If all that are read are such, the
-- batch had better start.
local function waited_in_list(lane)
  local index = 0
  repeat
    local id = call('LINDEX', key('ready:' .. lane), clock.digits(index))
    local age = waited(id)
    if age then return age end
    index = index + 1 + math.floor(index / 4)
  until not id
  return clock.now
end

-- Tenants that are held do not count.
local function stock_of_ring(lane, total)
  local rings, lists, count, age = require('lib.rings'), require('lib.tenant_lists'), 0, 0
  local tenants = rings.tenants_in(rings.next_in_turn(lane, MOST_TENANTS))
  if rings.is_list_outside(lane) then tenants[#tenants + 1] = '' end
  for i, text in ipairs(lists.read(lane, tenants)) do
    local tenant = tenants[i]
    local size = lists.size(lane, tenant, text)
    count = count + size
    if size > 0 and tenant == '' then
      age = math.max(age, waited_in_list(lane))
    elseif size > 0 and i <= MOST_AGES then
      age = math.max(age, waited(lists.first(lane, tenant, text)) or clock.now)
    end
  end
  return #tenants >= MOST_TENANTS and total or count, age
end

local ready, stock = call('HGETALL', key('ready')), {}
for i = 1, #ready, 2 do
  local lane, count = ready[i], tonumber(ready[i + 1])
  local queue, task_type, flags = string.match(lane, format.LANE_QUEUE_TYPE_FLAGS)
  flags = flags and string.gsub(flags, format.KEY_FLAG .. '%x+', '') -- the worker knows which keys it has
  if queue == ARGV[2] and task_type == ARGV[3] and (flags == format.KEYLESS_FLAG or flags == '' and ARGV[4] ~= '1') then
    if partition.is_raised and require('lib.ringed')(lane) then
      local active, age = stock_of_ring(lane, count)
      if active > 0 then stock[#stock + 1] = {lane, active, age, 1} end
    else
      stock[#stock + 1] = {lane, count, waited_in_list(lane), 0}
    end
  end
end
return stock
