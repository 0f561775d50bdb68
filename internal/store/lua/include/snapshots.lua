-- Describes a submission to a reader or a watcher. snapshot.go parses what this writes.
--include records

local function sized(text)
  text = text or ''
  return #text .. ':' .. text
end

local function snapshot(rec, event)
  return sized(rec.id) .. sized(event) .. sized(NOW) .. sized(encode(rec)) ..
    sized(has(rec, PROGRESS) and get('progress', rec.id)) ..
    sized(has(rec, ERRORS) and get('errors', rec.id)) ..
    sized(rec.state == DONE and get('bodies', rec.id))
end
