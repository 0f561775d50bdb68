-- Reads fields of one of a task's hashes, and a page of its other fields. A reply that grows large ends early.
-- Arguments: the hash's kind, the task's ID, the token of the run that asks ("" for none), the cursor of the page ("" for
--   no page), the fields.
-- Reply: their values, "" for one that is absent; the next cursor ("" at the end); the page's fields and values.
--   It is empty if a field is absent and the token no longer holds the task, whose ending may have deleted the field.
local format = require('format')
local bounds = require('bounds')
local add_pair = require('lib.bulk').add_pair
local key = require('lib.partition').key
local call = redis.call

local PAGE_FIELDS = 4 * bounds.MAX_ITEMS

local id, token, cursor = ARGV[3], ARGV[4], ARGV[5]
local hash, values, page, is_asked, bytes, is_any_absent = key(ARGV[2] .. ':' .. id), {}, {}, {}, 0, false
for i = 6, #ARGV do
  local value = call('HGET', hash, ARGV[i])
  values[i - 5], is_asked[ARGV[i]], is_any_absent = value or '', true, is_any_absent or not value
  bytes = bytes + #values[i - 5]
  if bytes >= bounds.MAX_BYTES then break end
end
if is_any_absent and token ~= '' then
  local rec = require('format.record').parse(call('HGET', key('records'), id) or '')
  if not rec or rec.token ~= token or rec.state ~= format.EXECUTING and rec.state ~= format.HELD then return {} end
end
while cursor ~= '' and bytes < bounds.MAX_BYTES and #page < 2 * PAGE_FIELDS do
  local scanned = call('HSCAN', hash, cursor, 'COUNT', 4) -- only a few, since each may be large
  local found = scanned[2]
  cursor = scanned[1] == '0' and '' or scanned[1]
  for i = 1, #found, 2 do
    if not is_asked[found[i]] then
      add_pair(page, found[i], found[i + 1])
      bytes = bytes + #found[i + 1]
    end
  end
end
return {values, cursor, page}
