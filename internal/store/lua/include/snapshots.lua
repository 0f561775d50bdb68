-- Describes a submission to a reader or a watcher. snapshot.go parses what this writes.
--include locks

local function sized(text)
  text = text or ''
  return #text .. ':' .. text
end

local MAX_ANNOUNCED = 64 * 1024

-- A large result would swamp subscribers, so they are left to read it, unless it will not be kept.
local function result_of(rec, event)
  local result = rec.state == DONE and get('bodies', rec.id) or ''
  return (event == 'status' or #result <= MAX_ANNOUNCED or rec.policy.keep_done == 0) and result
end

local function snapshot(rec, event, brief)
  return sized(rec.id) .. sized(event) .. sized(NOW) .. sized(encode(rec)) ..
    sized(has(rec, PROGRESS) and get('progress', rec.id)) ..
    sized(has(rec, ERRORS) and event ~= 'progress' and get('errors', rec.id)) ..
    sized(not brief and result_of(rec, event)) ..
    sized(rec.state == BLOCKED and describe_lock(rec.key))
end
