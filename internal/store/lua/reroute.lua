-- Routes again the ready tasks that were left to the grid under older routes.
-- Arguments: their lane, the lane for those that no queue takes, a JSON list of the queues that
--   fit their type, best first, each with its rank, lane and attributes, and the version of those routes.
-- Reply: how many entries of the ready list it dealt with.
--unconfirmed
--include states

local lane, fallback, candidates = ARGV[2], ARGV[3], cjson.decode(ARGV[4])

local function fits(candidate, attributes)
  for name, value in pairs(candidate.attributes or {}) do
    if attributes[name] ~= value then return false end
  end
  return true
end

local function route(rec, turn)
  local best = {}
  for _, candidate in ipairs(candidates) do
    if best[1] and candidate.rank < best[1].rank then break end
    if fits(candidate, rec.policy.attributes or {}) then best[#best + 1] = candidate end
  end
  return best[1] and best[turn % #best + 1].lane or fallback
end

if tonumber(get('routes', 'version') or 0) > tonumber(ARGV[5]) then return 0 end
allow_when_full()
local ids = call('LPOP', prefix .. 'ready:' .. lane, 256) or {}
load_all(ids)
for n, id in ipairs(ids) do
  local rec = load(id)
  if rec and rec.state == READY and rec.lane == lane then
    change_lane(rec, route(rec, now + n))
    append(to_back, rec.lane, id)
  end
end
commit('')
return #ids
