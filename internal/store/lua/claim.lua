-- Takes ready tasks of one lane under a new lease. A replay finds the lease, and returns its tasks.
-- Arguments: lane, most tasks, token, lease duration, the version of the routes whose limits were obeyed.
-- Reply: nil if there are newer routes. Else notes, what is left in the ready list, and the tasks in groups: a record, a checkpoint, then
--   the ID and payload of each task that has them.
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
  local model
  for _, id in ipairs(ids) do
    if bytes >= MAX_BYTES or has_copied_enough() then
      append(to_front, lane, id)
    elseif follow(model, id) then
      taken[#taken + 1] = id
    else
      local rec = load(id)
      if rec and rec.state == READY and rec.lane == lane and not enforce_deadline(rec) then
        move(rec, EXECUTING)
        rec.token = token
        if rec.key ~= '' and rec.policy.hold_limit then keys().start_hold(rec) end
        announce(rec, has(rec, CHECKPOINT) and 'resumed' or 'started')
        take(rec)
        model = rec.plain and rec
      end
    end
  end
  return #taken < most and bytes < MAX_BYTES and not has_copied_enough()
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
    if claimed_by(load(id), token) then take(load(id)) end
  end
  put_scored('leases', token, digits(now + duration))
end

local claimed = get('claims', token)
if not claimed and tonumber(get('routes', 'version') or 0) > tonumber(ARGV[6]) then return nil end
allow_when_full()
if claimed then replay(words(claimed)) else claim() end

local notes_text = commit('')

local small = {}
for _, id in ipairs(taken) do
  if not payloads[id] then small[#small + 1] = id end
end
local bodies = #small > 0 and call('HMGET', prefix .. 'bodies', unpack(small))

local groups, previous, group, n = {}, nil, nil, 0
for _, id in ipairs(taken) do
  local rec, payload = records[id], payloads[id]
  if rec ~= previous then
    previous, group = rec, {written[rec.id] or encode(rec), checkpoints[id] or ''}
    groups[#groups + 1] = group
  end
  if not payload then
    n = n + 1
    payload = bodies[n] or ''
  end
  local size = #group
  group[size + 1], group[size + 2] = id, payload
end
return {notes_text, call('LLEN', prefix .. 'ready:' .. lane), groups}
