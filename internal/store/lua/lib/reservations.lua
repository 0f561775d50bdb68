-- Keeps an ID taken for as long as WithUniqueFor asks, once its submission's record is gone.
--
-- The key "unique:<ID>" does that for all releases, but it has a lifetime, so Redis may evict it. Removing a record therefore
-- also leaves "reserved:<ID>", which has none. That is not written any earlier, since the original release would not delete
-- it when it discards the submission.
local clock = require('lib.clock')
local key = require('lib.partition').key
local call = redis.call

local changed = {} -- by ID, "<end> <owner>" or false

-- Returns "<submitted>,<lane>" of the submission for which an ID is reserved, and when that ends.
local function find(id)
  local text = changed[id]
  if text == false then return nil end
  local owner = not text and call('GET', key('unique:' .. id))
  if owner then return owner, clock.now + call('PTTL', key('unique:' .. id)) end
  local ends, its_owner = string.match(text or call('GET', key('reserved:' .. id)) or '', '^(%d+) (.*)$')
  if ends and tonumber(ends) > clock.now then return its_owner, tonumber(ends) end
end

local function write()
  local lapses = require('lib.lapses')
  local may_reserve = lapses.is_allowed()
  for id, text in pairs(changed) do
    if not text then
      call('DEL', key('unique:' .. id), key('reserved:' .. id))
    elseif may_reserve then
      lapses.keep_until('reserved:' .. id, tonumber(string.match(text, '^%d+')))
      call('SET', key('reserved:' .. id), text)
    end
  end
end

local function change(id, text)
  if not next(changed) then require('lib.states').after_records(write) end
  changed[id] = text
end

-- For a record that is being removed.
local function keep(rec)
  local ends = math.floor(rec.submitted / 1000) + rec.policy.unique_for
  if ends > clock.now then change(rec.id, clock.digits(ends) .. ' ' .. rec.submitted .. ',' .. rec.lane) end
end

local function free(id)
  change(id, false)
end

return {find = find, keep = keep, free = free}
