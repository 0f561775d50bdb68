-- Works out once what becomes of records that differ in just their times and their tenants.
local format = require('format')
local find, match, sub = string.find, string.match, string.sub

-- Returns a function that gives what change does for a record, and the time of its submit.
--
-- pattern is one of format's that cut a record in four. change returns the new record or false, and what else its caller
-- needs, or nothing if it leaves the record alone. Its third result says that this holds only for an equal record.
local function remembering(pattern, change)
  local known = {}
  local start, fields, at, head, tail, outcome -- of the latest record that had a tenant
  return function(text)
    -- Where tenants take turns no two records are equal, and a plain search is much quicker than the pattern.
    if fields and at <= #text then
      local from, to = find(text, fields, at, true)
      local submitted = from == at and match(text, start)
      if submitted then return head and head .. submitted .. tail .. sub(text, to), outcome, submitted end
    end

    local before, submitted, after, tenant = match(text, pattern)
    local alike = known[after]
    if not alike or alike.was ~= before or alike.only and alike.only ~= text then
      local record, its_outcome, is_particular = change(text)
      if not its_outcome then return record end
      local new_before, _, new_after = match(record or '', format.RECORD_PARTS)
      alike = {was = before, only = is_particular and text, head = new_before or false, tail = new_after, outcome = its_outcome}
      known[after] = alike
    end
    if tenant ~= '' and not alike.only then
      start, fields, at = '^' .. before .. '(%d+) ', after .. '\t', #text - #tenant - #after + 1
      head, tail, outcome = alike.head, alike.tail, alike.outcome
    end
    return alike.head and alike.head .. submitted .. alike.tail .. tenant, alike.outcome, submitted
  end
end

return {remembering = remembering}
