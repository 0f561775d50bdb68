-- Stores the results of tasks that have nothing else stored but a checkpoint and steps.
local format = require('format')
local record_format = require('format.record')
local claims = require('lib.claims')
local clock = require('lib.clock')
local counters = require('lib.counters')
local key = require('lib.partition').key
local call = redis.call

-- Returns a task's new record or false if that is not kept, how it ends now, and whether that depends on its tenant or the time
-- of its submit, as an announcement or a unique ID does. Returns nil if it needs the general path.
local function ending_of(text)
  local rec = record_format.parse(text)
  if not rec or rec.state ~= format.EXECUTING or rec.due ~= '' then return end
  if rec.marks ~= '' then
    if not string.find(rec.marks, format.FAST_FINISH_MARKS) then return end
    -- A notice of a failure always has a checkpoint, and must not count in the totals.
    if require('format.lane').parse(rec.lane).flags ~= format.ROLE_TASK then return end
  end
  local policies = rec.policy_text ~= '' and require('lib.policy')
  local policy = not policies and {} or policies.decode_if_accepted(rec.policy_text, format.FAST_FINISH_OPTIONS)
  if not policy or policy.deadline and policy.deadline <= clock.now or not claims.lease_stands(rec.token) then return end
  local keep, marks = policy.keep_done or format.DEFAULT_KEEP_DONE, rec.marks
  if keep == 0 and not policies.is_simply_removed(rec, clock.now) then return end

  local ran, announced = rec.ran + math.max(clock.now - rec.since, 0), nil
  rec.state, rec.since, rec.ran, rec.marks = format.DONE, clock.now_text, clock.digits(ran), ''
  if rec.watchers ~= '' then
    rec.version = clock.digits(rec.version + 1)
    announced = record_format.encode(rec)
  end
  if keep > 0 then rec.due = clock.digits(clock.now + keep) end
  local ending = {rec = rec, policy = policy, announced = announced, ran = ran, marks = marks, n = 0, waited = 0}
  return keep ~= 0 and record_format.encode(rec), ending, announced or policy.unique_for
end

-- Returns what ending_of does, but last the time of the submit.
local function finish_alone(text)
  local record, ending = ending_of(text)
  return record, ending, ending and ending.rec.submitted
end

-- Returns, by the number of its report, the ending of each task that this path accepts, its new record and when it was
-- submitted; and the numbers of those with a key. A task's reports keep their order, so only its first is considered.
local function accepted(ids, first_run, first_pair, texts)
  local endings, records, times, keyed, seen, n = {}, {}, {}, {}, {}, 0
  local finish = ids[2] and require('fast.alike').remembering(format.RECORD_PARTS, ending_of) or finish_alone
  for run = first_run, first_pair - 1 do
    local size, verb, token = string.match(ARGV[run], '^(%d+) (%a+) ([^ ]+)')
    local previous, ending, record, submitted
    for i = n + 1, n + size do
      local id, text = ids[i], texts[i]
      if verb == 'done' and text and not seen[id] then
        if text ~= previous then
          previous, record, ending, submitted = text, finish(text)
          if ending and ending.rec.token ~= token then ending = nil end
        end
        endings[i], records[i], times[i] = ending, record, submitted
        if ending and ending.rec.key ~= '' then keyed[#keyed + 1] = i end
      end
      seen[id] = true
    end
    n = n + size
  end
  return endings, records, times, keyed
end

-- Counts the tasks that end, and settles their claims. Each of distinct is an ending that n of them share.
local function count(distinct)
  local settled, by_lane = {}, {}
  for i = 1, #distinct do
    local ending = distinct[i]
    local rec, n = ending.rec, ending.n
    local sums = by_lane[rec.lane] or {done = 0, ran = 0, waited = 0, kept = 0}
    by_lane[rec.lane], settled[rec.token] = sums, (settled[rec.token] or 0) + n
    sums.done, sums.ran, sums.waited = sums.done + n, sums.ran + ending.ran * n, sums.waited + ending.waited
    if ending.policy.keep_done ~= 0 then sums.kept = sums.kept + n end
  end
  for lane, sums in pairs(by_lane) do
    counters.count(format.EXECUTING, lane, -sums.done)
    if sums.kept > 0 then counters.count(format.DONE, lane, sums.kept) end
    sums.kept = nil
    counters.add_to_totals(lane, sums)
  end
  claims.settle(settled)
end

-- Returns how many reports it has applied, and a table that has their numbers. texts has the record of each
-- report's task, if the caller has read those already.
local function apply(ids, first_run, first_pair, texts)
  texts = texts or call('HMGET', key('records'), unpack(ids))
  local endings, new_records, times, keyed = accepted(ids, first_run, first_pair, texts)
  local records, results, expiring, distinct, applied, has_extras = {}, {}, {}, {}, 0, false
  if keyed[1] then require('fast.keys').pass_on(keyed, ids, endings, records) end

  local args, at_record, at_result = ARGV, #records, 0 -- counted by hand, since this is the hottest loop
  local now, floor, submitted, since_submit = clock.now, math.floor, nil, nil
  for n = 1, #ids do
    local ending = endings[n]
    if ending then
      local id, record, due = ids[n], new_records[n], ending.rec.due
      if record then
        records[at_record + 1], results[at_result + 1] = id, id
        records[at_record + 2], results[at_result + 2] = record, args[first_pair + 2 * n - 1]
        at_record, at_result = at_record + 2, at_result + 2
        local alike = expiring[due]
        if alike then alike[#alike + 1] = id elseif due ~= '' then expiring[due] = {id} end
      end
      if ending.n == 0 then
        distinct[#distinct + 1] = ending
        has_extras = has_extras or ending.announced or not record or ending.policy.deadline or ending.marks ~= ''
      end
      if times[n] ~= submitted then submitted, since_submit = times[n], now - floor(times[n] / 1000) end
      if since_submit > ending.ran then ending.waited = ending.waited + since_submit - ending.ran end
      ending.n, applied = ending.n + 1, applied + 1
    end
  end

  if records[1] then call('HSET', key('records'), unpack(records)) end
  if results[1] then call('HSET', key('bodies'), unpack(results)) end
  for due, list in pairs(expiring) do call('ZADD', key('expiry'), due, table.concat(list, ' ')) end
  count(distinct)
  if keyed[1] then require('lib.tally').flush() end
  if has_extras then require('fast.finish_extras').apply(ids, endings, first_pair) end
  return applied, endings
end

return {apply = apply}
