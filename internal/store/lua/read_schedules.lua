-- Reads schedules.
-- Arguments: "one" and a name; "due"; or "all" and a cursor, which starts and ends at 0.
-- Reply: the next cursor, the time, then per schedule its name, its revision, itself, and 1 if its last
--   firing is still in the outbox.
--unconfirmed

local which, names, cursor, now = ARGV[2], {ARGV[3]}, '0', clock()
if which == 'due' then
  names = call('ZRANGEBYSCORE', prefix .. 'firings', '-inf', string.format('%.0f', now), 'LIMIT', 0, 50)
elseif which == 'all' then
  local page = call('HSCAN', prefix .. 'schedule-revisions', ARGV[3], 'COUNT', 50)
  names, cursor = {}, page[1]
  for i = 1, #page[2], 2 do names[#names + 1] = page[2][i] end
end

local reply = {cursor, now}
for _, name in ipairs(names) do
  local revision, entry = string.match(call('HGET', prefix .. 'schedule-revisions', name) or '', '^([^ ]+) (.*)$')
  if revision then
    local waiting = entry ~= '' and #call('XRANGE', prefix .. 'outbox', entry, entry) or 0
    reply[#reply + 1] = {name, revision, call('HGET', prefix .. 'schedules', name), waiting}
  end
end
return reply
