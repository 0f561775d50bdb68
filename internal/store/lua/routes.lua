-- Reads a partition's copy of the routes, after changing it if asked to.
-- Arguments: none to read; "change", the version that was read and a new table, on the first
--   partition, which orders all changes; or "copy", a version and its table, on the others.
-- Reply: version, table.

local key, how = prefix .. 'routes', ARGV[2]
local stored = tonumber(call('HGET', key, 'version') or 0)
local version

if how == 'change' and stored == tonumber(ARGV[3]) then
  -- The time keeps versions rising even after Redis was emptied.
  version = string.format('%.0f', math.max(clock(), stored + 1))
elseif how == 'copy' and stored < tonumber(ARGV[3]) then
  version = ARGV[3]
end
if version then
  allow_when_full()
  call('HSET', key, 'version', version, 'table', ARGV[4])
  publish('work', 'due 0')
end
return call('HMGET', key, 'version', 'table')
