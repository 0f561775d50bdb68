-- Stores a batch of submissions.
-- Arguments: a header, the number of runs, the runs, then an ID and a payload per submission.
--   The header is "^" if a task needs format 2, then the version of the routes that were applied, then the
--   credits to spend if any (a demand, as in lib/credits.lua), then " <partition> <first entry> <last entry>" if it
--   comes from an effect log, or " @" and the header of lib/relays.lua if it comes from a SQL outbox.
--   A run is "<size> <how> <record>" for so many submissions in a row, with the record unstored. how is
--   "+<delay>", "@<time>", "=<lease>" for work that the submitter holds, or "?0" to store nothing. Tasks with no key
--   may differ in their tenants: then the record ends in one for each.
-- Reply: "stale" if the routes differ, "unraised" if the partition is not in that format, or "short" if there are too
--   few credits. Else the time, then a word per submission: "+" if it was stored, "?" if it was not,
--   "=<submitted>,<ID>" of the task that it has merged into, or "<submitted>,<lane>" of the one that has its ID.
--   "crowded " comes before that if a tenant has a backlog here.
--   A batch from an effect log is stored even without credits, and its reply may then begin with "overdrawn ".
--   Its reply is "known" if the partition has had the first entry.
--   For a batch from an outbox it may be "fenced", and a word may be "!<type>" of another type's submission with that ID.
local clock = require('lib.clock')
local partition = require('lib.partition')
local receipt = require('lib.receipt')

local newer, version, demand, source, entry = string.match(ARGV[2], '^(%^?)(%d+)([^ ]*) ?(%d*) ?(.*)$')
local first_run, first_pair = 4, 4 + ARGV[3]

local function store(is_relayed)
  if demand ~= '' and not require('lib.credits').spend(demand, version) then return 'short' end
  local is_stored, is_crowded
  if ARGV[3] == '1' then is_stored, is_crowded = require('fast.uniform').store(ARGV[first_run], first_pair) end
  if not is_stored then is_stored, is_crowded = require('fast.submit').store(first_run, first_pair) end
  if is_stored then return (is_crowded and 'crowded ' or '') .. clock.micros_text .. string.rep(' +', (#ARGV - first_pair + 1) / 2) end
  return require('lib.admit').all(first_run, first_pair, is_relayed)
end

return receipt.once(function()
  if newer ~= '' and not partition.is_raised then return 'unraised' end
  if (redis.call('HGET', partition.key('routes'), 'version') or '0') ~= version then return 'stale' end
  if entry == '' then return store() end
  if source == '' then return require('lib.relays').guard(entry, store) end

  partition.allow_when_full() -- it was accepted before, and a parent that waits for it is part of the backlog
  if not require('lib.effects').accept(source, entry) then return 'known' end
  local is_overdrawn = demand ~= '' and require('lib.credits').overdraw(demand, version)
  return (is_overdrawn and 'overdrawn ' or '') .. require('lib.admit').all(first_run, first_pair)
end)
