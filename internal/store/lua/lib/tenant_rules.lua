-- Reads what operators and handlers have said of tenants: weights, pauses, limits and throttles. Go's
-- tenants.Settings defines the JSON in "tenant-settings".
local format = require('format')
local bulk = require('lib.bulk')
local clock = require('lib.clock')
local key = require('lib.partition').key
local call = redis.call

local USUAL = {stride = format.USUAL_STRIDE, text = ''}

local has_settings = call('EXISTS', key('tenant-settings')) == 1

local function decode(text)
  local is_json, stored = pcall(cjson.decode, text)
  if not is_json or type(stored) ~= 'table' then return USUAL end
  return {
    stride = math.floor(format.USUAL_STRIDE / math.max(tonumber(stored.weight or 1) or 1, 1)), paused = stored.paused,
    limits = type(stored.limits) == 'table' and stored.limits, text = text,
  }
end

-- Returns the settings of each of tenants. Their stride is how far one task moves the tenant back in its ring.
local function read(tenants)
  local texts, settings = has_settings and bulk.get_all('tenant-settings', tenants) or {}, {}
  for i = 1, #tenants do settings[i] = texts[i] and decode(texts[i]) or USUAL end
  return settings
end

local function task_type_of(lane)
  return (select(2, string.match(lane, format.LANE_QUEUE_TYPE_FLAGS)))
end

-- Returns, by their place in tenants, until when those are throttled that are so for a lane's type.
local function throttles(lane, tenants)
  local ends = {}
  if call('EXISTS', key('throttles')) == 0 then return ends end
  local task_type, members = task_type_of(lane), {}
  for i = 1, #tenants do members[i] = task_type .. tenants[i] end
  for i, score in ipairs(call('ZMSCORE', key('throttles'), unpack(members))) do
    if score and tonumber(score) > clock.now then ends[i] = tonumber(score) end
  end
  return ends
end

-- A throttle never shortens another.
local function throttle(task_type, tenant, duration)
  call('ZADD', key('throttles'), 'GT', clock.digits(clock.after(duration)), task_type .. tenant)
end

-- Returns whether settings have a limit on a lane's type.
local function is_limited(settings, lane)
  for pattern in pairs(settings.limits or {}) do
    if require('lib.pattern').matches(pattern, task_type_of(lane)) then return true end
  end
  return false
end

return {read = read, task_type_of = task_type_of, throttles = throttles, throttle = throttle, is_limited = is_limited}
