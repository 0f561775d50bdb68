-- A lease belongs to a claim, and ends when the last submission of the claim is settled.
--include keys

local standing, settled = {}, {}

local function lease_stands(token)
  if standing[token] == nil then
    standing[token] = tonumber(call('ZSCORE', prefix .. 'leases', token) or 0) > now
  end
  return standing[token]
end

local function grant_lease(token, duration, ids)
  put_scored('leases', token, digits(now + duration))
  put('claims', token, table.concat(ids, ' '))
  put('unsettled', token, digits(#ids))
end

local function end_lease(token)
  put_scored('leases', token, false)
  put('claims', token, false)
  put('unsettled', token, false)
end

local function is_leased(rec)
  return rec.state == EXECUTING or rec.state == HELD
end

local function claimed_by(rec, token)
  return rec and rec.token == token and is_leased(rec)
end

local function settle(token)
  settled[token] = (settled[token] or 0) + 1
end

-- Takes a submission from its handler. It stays part of the claim until the handler has returned.
local function revoke(rec, reason)
  put('revoked:' .. rec.token, rec.id, reason .. ' ' .. rec.key)
  if rec.key ~= '' then keys().lock_of(rec.key).ghost = rec.token .. ':' .. rec.id end
  hint('revoked ' .. rec.token .. ' ' .. rec.id .. ' ' .. reason)
end

local function settle_revoked(token, id)
  local key = string.match(get('revoked:' .. token, id) or '', ' (.*)')
  if not key then return end
  put('revoked:' .. token, id, false)
  settle(token)
  local lock = key ~= '' and keys().lock_of(key)
  if lock and lock.ghost == token .. ':' .. id then keys().lay_ghost(lock) end
end

before_commit[#before_commit + 1] = function()
  for token, n in pairs(settled) do
    local left = tonumber(get('unsettled', token) or 0) - n
    if left > 0 then put('unsettled', token, digits(left)) else end_lease(token) end
  end
end
