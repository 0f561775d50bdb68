-- Takes ready tasks of one lane under a new lease. A replay finds the lease, and returns its tasks.
-- Arguments: lane, most tasks, token, lease duration.
-- Reply: notes, what is left in the ready list, then per task its ID, record ("" repeats the one
--   before), payload and checkpoint.
--include exit

local MAX_BYTES, MAX_LOOKED = 4 * 1024 * 1024, 256
local lane, most, token, duration = ARGV[2], tonumber(ARGV[3]), ARGV[4], tonumber(ARGV[5])

local taken, payloads, checkpoints, bytes = {}, {}, {}, 0

-- What may be large is read one task at a time, so that the claim can stop at MAX_BYTES.
local function take(rec)
  taken[#taken + 1] = rec.id
  if rec.marks == '' then return end
  payloads[rec.id] = has(rec, LARGE) and get('bodies', rec.id)
  checkpoints[rec.id] = has(rec, CHECKPOINT) and get('checkpoints', rec.id)
  bytes = bytes + #(payloads[rec.id] or '') + #(checkpoints[rec.id] or '')
end

-- Returns whether there may be room for more.
local function take_ready(ids)
  load_all(ids)
  for _, id in ipairs(ids) do
    local rec = records[id]
    if bytes >= MAX_BYTES then
      append(to_front, lane, id)
    elseif rec and rec.state == READY and rec.lane == lane and not enforce_deadline(rec) then
      move(rec, EXECUTING)
      rec.token = token
      announce(rec, has(rec, CHECKPOINT) and 'resumed' or 'started')
      take(rec)
    end
  end
  return #taken < most and bytes < MAX_BYTES
end

local function claim()
  local looked = 0
  repeat
    local wanted = most - #taken
    local ids = call('LPOP', prefix .. 'ready:' .. lane, wanted) or {}
    looked = looked + wanted
  until not take_ready(ids) or #ids < wanted or looked >= MAX_LOOKED
  if #taken > 0 then grant_lease(token, duration, taken) end
end

local function replay(ids)
  if not lease_stands(token) then return end
  load_all(ids)
  for _, id in ipairs(ids) do
    if claimed_by(records[id], token) then take(records[id]) end
  end
  put_scored('leases', token, digits(now + duration))
end

allow_when_full()
local claimed = get('claims', token)
if claimed then replay(words(claimed)) else claim() end

local reply = {commit(''), call('LLEN', prefix .. 'ready:' .. lane)}

local small = {}
for _, id in ipairs(taken) do
  if not payloads[id] then small[#small + 1] = id end
end
if #small > 0 then
  local bodies = call('HMGET', prefix .. 'bodies', unpack(small))
  for i, id in ipairs(small) do payloads[id] = bodies[i] end
end

local previous
for i, id in ipairs(taken) do
  local text = written[id] or encode(records[id])
  reply[4 * i - 1], reply[4 * i], reply[4 * i + 1], reply[4 * i + 2] =
    id, text == previous and '' or text, payloads[id] or '', checkpoints[id] or ''
  previous = text
end
return reply
