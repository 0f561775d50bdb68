-- Does a bounded part of what time has made due. Any process may run it, at any time.
-- Arguments: "<queue>:<pattern>" for each of the caller's failure handlers.
-- Reply: notes, milliseconds until there is more to do (-1 if nothing is planned), the ready lanes
--   with their counts, the version of the routes, the length of the outbox, and milliseconds until a
--   schedule is due (-1 if none is).
--unconfirmed
--include runs

local BUDGET = 500 -- submissions, for each kind of work
local next_due

-- Calls visit with the due members of a sorted set. It returns how many submissions it dealt with.
local function each_due(set, most, visit)
  local first = earliest(set)
  if not first or first > now then return first end
  local left = BUDGET
  for _, member in ipairs(call('ZRANGEBYSCORE', prefix .. set, '-inf', NOW, 'LIMIT', 0, most)) do
    put_scored(set, member, false)
    left = left - (visit(member) or 1)
    if left <= 0 or has_copied_enough() then break end
  end
  return now
end

local function plan(at)
  if at and (not next_due or at < next_due) then next_due = at end
end

local function expire_lease(token)
  local ids, recovered = words(get('claims', token) or ''), 0
  load_all(ids)
  for _, id in ipairs(ids) do
    if claimed_by(load(id), token) then
      recover(load(id))
      recovered = recovered + 1
    else
      settle_revoked(token, id)
    end
  end
  end_lease(token)
  if recovered > 0 then note('recovered ' .. token .. ' ' .. recovered) end
  return #ids
end

local function pass_deadline(id)
  local rec = load(id)
  if rec and not is_final(rec) then enforce_deadline(rec) end
end

local function wake(id)
  local rec = load(id)
  if not rec or rec.due == '' or is_final(rec) then return end
  unmark(rec, LISTENING)
  make_ready(rec)
end

local function purge(group)
  local ids = words(group)
  load_all(ids)
  for _, id in ipairs(ids) do load_kept(id) end
  return #ids
end

allow_when_full()
for i = 2, #ARGV do call('ZADD', prefix .. 'hooks', digits(now + HOOK_LIFE), ARGV[i]) end
if #ARGV > 1 then
  call('ZREMRANGEBYSCORE', prefix .. 'hooks', '-inf', NOW)
  call('PEXPIRE', prefix .. 'hooks', HOOK_LIFE)
end
plan(each_due('leases', 100, expire_lease))
plan(each_due('deadlines', BUDGET, pass_deadline))
plan(each_due('timers', BUDGET, wake))
each_due('expiry', 200, purge)
local reply = commit('')

-- Two copies of the totals, up to a minute old, give rates to a reader who looks only once.
local newer, older = prefix .. 'totals:newer', prefix .. 'totals:older'
if tonumber(call('HGET', newer, 'time') or 0) + 30000 <= now then
  call('COPY', newer, older, 'REPLACE')
  call('COPY', prefix .. 'totals', newer, 'REPLACE')
  call('HSET', newer, 'time', NOW)
  call('PEXPIRE', newer, 120000)
end

-- Expiry is not urgent: only a backlog of it brings the caller back before its next poll.
if (earliest('expiry') or math.huge) <= now then plan(now) end
local function pause_until(at)
  return at and math.max(math.min(at - now, 86400000), 0) or -1
end

return {
  reply, pause_until(next_due), call('HGETALL', prefix .. 'ready'), get('routes', 'version') or '0',
  call('XLEN', prefix .. 'outbox'), pause_until(earliest('firings')),
}
