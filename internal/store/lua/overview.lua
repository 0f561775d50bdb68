-- Reads what a partition's counters say, in the same time however much it holds.
-- Reply: the time, the totals, an earlier copy of them, and per ready lane when its first task became ready.
--unconfirmed
--include records

local earlier = call('HGETALL', prefix .. 'totals:older')
if #earlier == 0 then earlier = call('HGETALL', prefix .. 'totals:newer') end

-- Entries that are no longer ready may lead a list. The strides over them grow, to bound the work.
local function first_ready(lane)
  local list = prefix .. 'ready:' .. lane
  local index, last = 0, call('LLEN', list) - 1
  while index <= last do
    local rec = load(call('LINDEX', list, digits(index)))
    if rec and rec.state == READY then return rec end
    if index == last then return end
    index = math.min(index + 1 + math.floor(index / 8), last)
  end
end

local oldest = {}
for _, lane in ipairs(call('HKEYS', prefix .. 'ready')) do
  local rec = first_ready(lane)
  if rec then oldest[#oldest + 1] = {lane, tonumber(rec.since)} end
end
return {now, call('HGETALL', prefix .. 'totals'), earlier, oldest}
