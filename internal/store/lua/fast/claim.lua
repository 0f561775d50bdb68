-- Starts the ready tasks that have nothing stored but a small payload.
local format = require('format')
local record_format = require('format.record')
local clock = require('lib.clock')
local counters = require('lib.counters')
local key = require('lib.partition').key

-- Returns the record of a task that starts now, and its watchers. For a task that is damaged, or is ready and
-- needs the general path, it returns false. For one that is not ready it returns nil.
local function started(text, lane, token)
  local rec = record_format.parse(text)
  if rec and rec.state ~= format.READY then return nil end
  if not rec or rec.lane ~= lane or rec.marks ~= '' or rec.due ~= '' then return false end
  if rec.policy_text ~= '' then
    local policy = require('lib.policy').decode_if_accepted(rec.policy_text, format.FAST_CLAIM_OPTIONS)
    if not policy or policy.deadline and policy.deadline <= clock.now then return false end
  end
  if rec.watchers ~= '' then rec.version = clock.digits(rec.version + 1) end
  rec.state, rec.since, rec.token = format.EXECUTING, clock.now_text, token
  return record_format.encode(rec), rec.watchers
end

-- Starts the tasks that it can, and adds them to plain.ids and plain.records. It adds the other ready ones to
-- others. plain.met has both kinds, since a ready list can hold an ID twice.
local function start(ids, lane, token, plain, others)
  local texts, fields, n = redis.call('HMGET', key('records'), unpack(ids)), {}, 0
  local plain_ids, plain_records, met, before = plain.ids, plain.records, plain.met, #plain.ids
  local start_one, previous, record, watchers, news = function(text) return started(text, lane, token) end, nil, nil, nil, nil
  if ids[2] then start_one = require('fast.alike').remembering(format.RECORD_PARTS_NO_SINCE, start_one) end
  for i = 1, #ids do
    local id, text = ids[i], texts[i]
    if text and not met[id] then
      if text ~= previous then previous, record, watchers = text, start_one(text) end
      met[id] = true
      if record then
        n = n + 1
        fields[2 * n - 1] = id
        fields[2 * n], plain_ids[before + n], plain_records[before + n] = record, id, record
        if watchers ~= '' then
          news = news or require('lib.news')
          news.tell(watchers, news.encode_snapshot(id, 'started', record))
        end
      elseif record == false then
        others[#others + 1] = {id = id, after = before + n}
      end
    end
  end
  if n == 0 then return end
  redis.call('HSET', key('records'), unpack(fields))
  counters.count(format.READY, lane, -n)
  counters.count(format.EXECUTING, lane, n)
  if news then news.publish() end
end

return {start = start}
