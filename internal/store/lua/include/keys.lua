-- Order by key. A key's oldest task is its head, and the only one that may run; the others wait in a
-- doubly linked list, so that any of them leaves it in constant time. A key with nothing to do has no lock.
--include states

local function build_keys()
  local api, locks = {}, {}

  local function lock_of(key)
    locks[key] = locks[key] or read_lock(key)
    return locks[key]
  end
  api.lock_of = lock_of

  local function is_parked(lock)
    return lock.manual ~= '' or lock.failed ~= ''
  end
  api.is_parked = is_parked

  -- A ghost is a handler whose task became final under it. It keeps the key until it returns.
  function api.is_stopped(key)
    local lock = lock_of(key)
    return is_parked(lock) or lock.ghost ~= ''
  end

  function api.lay_ghost(lock)
    lock.ghost, lock.moved = '', true
  end

  -- cause is "manual" or "failed".
  function api.park(lock, cause)
    if lock[cause] ~= '' then return end
    if not is_parked(lock) then
      put_scored('parked', lock.key, NOW)
      put('totals', 'parked', digits((get('totals', 'parked') or 0) + 1))
    end
    lock[cause] = NOW
    note('parked ' .. lock.key .. ' ' .. (cause == 'failed' and lock.head or ''))
  end

  function api.unpark(lock, cause)
    if lock[cause] == '' then return end
    lock[cause], lock.moved = '', true
    if not is_parked(lock) then put_scored('parked', lock.key, false) end
  end

  local function link(lock, before, after)
    if before == '' then lock.first = after else put('next', before, after ~= '' and after) end
    if after == '' then lock.last = before else put('previous', after, before ~= '' and before) end
  end

  local function unlink(lock, id)
    local before = id ~= lock.first and get('previous', id) or ''
    local after = id ~= lock.last and get('next', id) or ''
    link(lock, before, after)
    if before ~= '' then put('previous', id, false) end
    if after ~= '' then put('next', id, false) end
    lock.backlog = lock.backlog - 1
  end

  local function make_head(lock, id)
    lock.head, lock.since, lock.expires, lock.moved = id, id ~= '' and NOW or '', '', true
  end

  -- Puts a task at the end of its key's line. It starts no earlier than due.
  function api.join(rec, due)
    local lock = lock_of(rec.key)
    move(rec, BLOCKED)
    if due > now then rec.due = digits(due) end
    if lock.head == '' and lock.backlog == 0 then return make_head(lock, rec.id) end
    link(lock, lock.last, rec.id)
    lock.last, lock.backlog = rec.id, lock.backlog + 1
  end

  function api.leave(rec)
    local lock = lock_of(rec.key)
    unmark(rec, PINNED)
    if lock.head ~= rec.id then return unlink(lock, rec.id) end
    api.unpark(lock, 'failed')
    make_head(lock, '')
  end

  -- A task that fails in the middle of the line stays there too, and parks the key when its turn comes.
  function api.finish(rec)
    if rec.state ~= FAILED or rec.policy.continue or rec.unlocked then return api.leave(rec) end
    mark(rec, PINNED)
    local lock = lock_of(rec.key)
    if lock.head == rec.id then api.park(lock, 'failed') end
  end

  function api.start_hold(rec)
    local lock = lock_of(rec.key)
    if lock.expires ~= '' then return end
    local expires = now + rec.policy.hold_limit
    lock.expires = digits(expires)
    set_alarm('deadlines', rec.id, math.min(expires, not has(rec, WAIVED) and rec.policy.deadline or expires))
  end

  function api.is_overheld(rec)
    local lock = lock_of(rec.key)
    return lock.head == rec.id and lock.expires ~= '' and tonumber(lock.expires) <= now
  end

  local function start_head(lock)
    local rec = load(lock.head)
    if not rec then return end
    if rec.state == FAILED then return api.park(lock, 'failed') end
    if rec.state ~= BLOCKED or api.is_stopped(lock.key) then return end
    local due = tonumber(rec.due) or 0
    if due > now then wait_until(rec, DELAYED, due) else make_ready(rec) end
  end

  -- Whatever a script did to a key, this gives it a head and, if anything moved, lets that go if it may.
  before_commit[#before_commit + 1] = function()
    local heads = {}
    for _, lock in pairs(locks) do
      if lock.head == '' and lock.first ~= '' then
        make_head(lock, lock.first)
        unlink(lock, lock.head)
      end
      if lock.head ~= '' and records[lock.head] == nil and lock.moved then heads[#heads + 1] = lock.head end
    end
    load_all(heads)
    for key, lock in pairs(locks) do
      if lock.head ~= '' and lock.moved then start_head(lock) end
      put('locks', key, (lock.head ~= '' or api.is_stopped(key)) and lock.head .. ' ' .. lock.since .. ' ' ..
        lock.expires .. ' ' .. lock.ghost .. ' ' .. lock.manual .. ' ' .. lock.failed .. ' ' .. digits(lock.backlog) ..
        ' ' .. lock.first .. ' ' .. lock.last)
    end
  end

  return api
end

local built_keys
keys = function()
  built_keys = built_keys or build_keys()
  return built_keys
end
