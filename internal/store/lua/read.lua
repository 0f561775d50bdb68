-- Reads submissions, and has the later changes of unfinished ones announced.
-- Arguments, per submission: ID, mailbox ("" to read only, "-" to leave the result out too).
-- Reply: a snapshot per submission, "" if it is gone. A reply that grows large ends early.
--include snapshots

local MAX_BYTES = 4 * 1024 * 1024

local ids, reply, bytes = load_arguments(2, 2), {}, 0

for n, id in ipairs(ids) do
  local rec, mailbox = load(id), ARGV[2 * n + 1]
  if rec and not is_expired(rec) then
    if mailbox ~= '-' and not is_final(rec) and not string.find(rec.watchers, mailbox, 1, true) then
      rec.watchers = rec.watchers .. mailbox
      save(rec)
    end
    reply[n] = snapshot(rec, 'status', mailbox == '-')
  else
    reply[n] = ''
  end
  bytes = bytes + #reply[n]
  if bytes >= MAX_BYTES then break end
end

if next(changed) then
  allow_when_full()
  flush_records()
end
return reply
