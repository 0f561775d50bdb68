-- An operator's action on a sequence key.
-- Arguments: the key, "park", "retry", "skip", "drop" or "unlock", and the ID that must be its head or
--   its ghost ("" for any); for "drop", instead, how many at most and the last time of submitting to drop.
-- Reply: how many tasks "drop" has dropped; else "+", or why the action does not apply.
--include revive

local api = keys()
local lock = api.lock_of(ARGV[2])
local head = lock.head ~= '' and load(lock.head)

local function pass_over(rec)
  if not is_final(rec) then return cancel(rec) end
  api.leave(rec)
  start_retention(rec)
end

local function resume(with_head)
  if not api.is_parked(lock) then return 'not-parked' end
  api.unpark(lock, 'manual')
  if head then with_head(head) end
end

local actions = {}

function actions.park()
  api.park(lock, 'manual')
  if head and head.state == READY then move(head, BLOCKED) end
end

function actions.retry()
  return resume(function(rec)
    if rec.state == FAILED then revive(rec) end
  end)
end

function actions.skip()
  return resume(pass_over)
end

function actions.drop()
  local n = 0
  while n < tonumber(ARGV[4]) and lock.first ~= '' and load(lock.first).submitted / 1000 < ARGV[5] + 1 do
    pass_over(load(lock.first))
    n = n + 1
  end
  return digits(n)
end

function actions.unlock()
  if lock.ghost == '' then
    if not head or head.state == BLOCKED or is_final(head) then return 'not-locked' end
    head.unlocked = true
    fail(head, 'unlocked', 'an operator forced its key free')
  end
  api.lay_ghost(lock)
end

return once(function()
  allow_when_full()
  local subject = ARGV[3] == 'unlock' and string.match(lock.ghost, ':(.*)') or lock.head
  if ARGV[3] ~= 'drop' and ARGV[4] ~= '' and ARGV[4] ~= subject then return 'moved-on' end
  return commit(actions[ARGV[3]]() or '+')
end)
