-- Reads and writes submissions' records. record.go describes the fields.
--include writes

local READY, DELAYED, EXECUTING, SUSPENDED, RETRYING = 'r', 'd', 'x', 's', 't'
local DONE, FAILED, CANCELLED = 'D', 'F', 'C'

-- Marks say which optional data a submission has, so that the others pay for none of it.
local CHECKPOINT, STEPS, ERRORS, PROGRESS, REPEAT, LARGE = 'c', 's', 'e', 'p', 'r', 'l'

local RECORD = '^(.) (%d+) (%d+) (%d+) (%d+) (%d+) (%d+) (%d*) (%a*) (%w*) ([^ ]*) ([^ ]+) ([^ ]*) (.*)$'
local NO_POLICY = {}

local templates, records, changed = {}, {}, {}

-- Batch-mates' records are mostly identical, so each text is parsed once and shared by metatable.
local function template_of(text)
  local template = templates[text]
  if not template then
    local state, version, submitted, since, ran, failures, recoveries, due, marks, watchers, token, lane, key, policy =
      string.match(text, RECORD)
    template = {__index = {
      state = state, version = version, submitted = submitted, since = since, ran = ran, failures = failures,
      recoveries = recoveries, due = due, marks = marks, watchers = watchers, token = token, lane = lane, key = key,
      policy_text = policy, policy = policy == '' and NO_POLICY or cjson.decode(policy),
    }}
    templates[text] = template
  end
  return template
end

local function decode(id, text)
  local template = template_of(text)
  local shared = template.__index
  return setmetatable({id = id, state = shared.state, since = shared.since, token = shared.token}, template)
end

local function encode(rec)
  return rec.state .. ' ' .. rec.version .. ' ' .. rec.submitted .. ' ' .. rec.since .. ' ' .. rec.ran .. ' ' ..
    rec.failures .. ' ' .. rec.recoveries .. ' ' .. rec.due .. ' ' .. rec.marks .. ' ' .. rec.watchers .. ' ' ..
    rec.token .. ' ' .. rec.lane .. ' ' .. rec.key .. ' ' .. rec.policy_text
end

local function load_all(ids)
  if #ids == 0 then return end
  local texts = call('HMGET', prefix .. 'records', unpack(ids))
  for i = 1, #ids do
    local id = ids[i]
    if records[id] == nil then records[id] = texts[i] and decode(id, texts[i]) end
  end
end

-- Returns a submission's record, or false.
local function load(id)
  if records[id] == nil then load_all({id}) end
  return records[id]
end

-- Loads the submissions whose IDs are every step-th argument from first on, and returns the IDs.
local function load_arguments(first, step)
  local ids = {}
  for i = first, #ARGV, step do ids[#ids + 1] = ARGV[i] end
  load_all(ids)
  return ids
end

local function save(rec)
  changed[rec.id] = true
end

local written = {}

local function flush_records()
  for id in pairs(changed) do
    local rec = records[id]
    written[id] = rec and encode(rec)
  end
  flush_changes('records', written, 'HSET', 'HDEL')
end

local function has(rec, flag)
  return rec.marks ~= '' and string.find(rec.marks, flag, 1, true) ~= nil
end

local function mark(rec, flag)
  if not has(rec, flag) then
    rec.marks = rec.marks .. flag
    save(rec)
  end
end

local function unmark(rec, flag)
  if has(rec, flag) then
    rec.marks = string.gsub(rec.marks, flag, '')
    save(rec)
  end
end

local function is_final(rec)
  local state = rec.state
  return state == DONE or state == FAILED or state == CANCELLED
end

-- A final record's due time is the end of its retention.
local function is_expired(rec)
  return rec.due ~= '' and is_final(rec) and tonumber(rec.due) <= now
end
