-- Cuts records into what comes before the time of their submit, that time, the fields after it, and their tenant.
local find, match, sub = string.find, string.match, string.sub

-- Returns a function that is string.match with one of format's patterns for that. Where tenants take turns no two
-- records are equal, and matching each is slow. So it first searches for the fields of the one before as plain text.
local function cutter(pattern)
  local before, after, start, fields, at
  return function(text)
    if fields and at <= #text then
      local from, to = find(text, fields, at, true)
      local submitted = from == at and match(text, start)
      if submitted then return before, submitted, after, sub(text, to) end
    end
    local submitted, tenant
    before, submitted, after, tenant = match(text, pattern)
    fields = tenant and tenant ~= '' and after .. '\t'
    if fields then start, at = '^' .. before .. '(%d+) ', #text - #tenant - #after + 1 end
    return before, submitted, after, tenant
  end
end

return {cutter = cutter}
