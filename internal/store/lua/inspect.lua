-- Reads submissions with their values, without disturbing them, so it runs on a replica too.
-- Arguments: the size above which a value is left out, IDs.
-- Reply, per submission: nothing if it is gone; else its snapshot, then the size and bytes of its body and
--   of its checkpoint.
--unconfirmed
--include snapshots

local function value(hash, id)
  local size = call('HSTRLEN', prefix .. hash, id)
  return {size, size <= tonumber(ARGV[2]) and get(hash, id) or ''}
end

local reply = {}
for n, id in ipairs(load_arguments(3, 1)) do
  local rec = load(id)
  reply[n] = rec and not is_expired(rec) and {snapshot(rec, 'status', true), value('bodies', id), value('checkpoints', id)} or {}
end
return reply
