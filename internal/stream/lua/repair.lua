-- An operator's action on a shard's events or dead letters.
-- Arguments: queue, shard, then "clear"; or "remove", "forget" or "replay", and IDs of events or of letters.
-- Reply: how many it dealt with.
--include shard

local actions = {}

function actions.clear() return call('XTRIM', stream, 'MAXLEN', 0) end
function actions.remove() return call('XDEL', stream, unpack(ARGV, 5)) end
function actions.forget() return call('XDEL', dead, unpack(ARGV, 5)) end

-- A letter goes to the end of the shard, flagged as a possible duplicate.
function actions.replay()
  local events = {}
  for i = 5, #ARGV do
    local letter = call('XRANGE', dead, ARGV[i], ARGV[i])[1]
    if letter then events[#events + 1] = '\1' .. string.sub(letter[2][2], 2) end
  end
  local shard = call('HMGET', state, 'last', 'seen')
  append(events, tonumber(shard[1] or 0), tonumber(shard[2] or 0))
  return actions.forget()
end

return once(function()
  allow_when_full()
  return digits(actions[ARGV[4]]())
end)
