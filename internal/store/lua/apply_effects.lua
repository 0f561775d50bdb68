-- Applies effects from another partition's outbox, in their order there.
-- Arguments: that partition, then per effect its entry, kind and data.
--include exit

local apply = {}

-- data is "<parent> <submitted> <slot> <outcome>".
function apply.ended(data)
  local id, submitted, slot, from = string.match(data, '^([^ ]+) (%d+) ([^ ]+) ()')
  local parent, children = load(id), 'children:' .. id
  -- A child that an operator has retried ends again, but its parent has gone on with the first outcome.
  if not parent or parent.submitted ~= submitted or not has(parent, CHILDREN) or get(children, slot) then return end
  put(children, slot, string.sub(data, from))
  if string.match(slot, '^[^.]+') ~= get(children, 'round') then return end

  local pending = get(children, 'pending') - 1
  put(children, 'pending', digits(pending))
  if pending == 0 and has(parent, JOINING) and not is_final(parent) then
    unmark(parent, JOINING)
    make_ready(parent)
  end
end

-- data is the children's IDs and, on the next line, their parent. An ID may belong to a stranger.
function apply.orphaned(data)
  local children, parent = string.match(data, '^([^\n]*)\n(.*)$')
  local ids = words(children)
  load_all(ids)
  for _, id in ipairs(ids) do
    local rec = load(id)
    if rec and rec.policy.parent == parent and not is_final(rec) then cancel(rec) end
  end
end

allow_when_full()
for i = 3, #ARGV, 3 do
  if is_news(ARGV[2], ARGV[i]) then apply[ARGV[i + 1]](ARGV[i + 2]) end
end
return commit('')
