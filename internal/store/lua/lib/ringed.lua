-- Tells whether a lane's tasks take turns by tenant, in a partition that has been raised. It is apart from
-- lib/rings.lua so that the other lanes need not build that.
local format = require('format')
local key = require('lib.partition').key
local call = redis.call

-- Tasks with no tenant need a ring of their own only to obey their settings or a throttle.
return function(lane)
  local ring = key('ring:' .. lane)
  local found = call('EXISTS', ring, ring, ring, key('tenant-settings'), key('throttles')) -- a ring outweighs both others
  if found == 0 or found >= 3 then return found > 0 end
  local _, task_type, flags = string.match(lane, format.LANE_QUEUE_TYPE_FLAGS)
  return string.sub(flags, 1, 1) ~= format.ROLE_NOTICE and
    (call('HEXISTS', key('tenant-settings'), '') == 1 or call('ZSCORE', key('throttles'), task_type) and true)
end
