-- Puts back the tasks of a claim whose reply never reached its worker. None has run, so none is blamed.
-- Arguments: token.
--include exit

allow_when_full()
local token = ARGV[2]
local ids = words(get('claims', token) or '')
load_all(ids)
for _, id in ipairs(ids) do
  if claimed_by(load(id), token) then make_ready(load(id), true) else settle_revoked(token, id) end
end
end_lease(token)
return commit('')
