-- Reads what a partition's counters say, in the same time however much it holds.
-- Reply: the time, the totals, an earlier copy of them, and per ready lane when its first task became ready.
--unconfirmed
--include records

local earlier = call('HGETALL', prefix .. 'totals:older')
if #earlier == 0 then earlier = call('HGETALL', prefix .. 'totals:newer') end

local oldest = {}
for _, lane in ipairs(call('HKEYS', prefix .. 'ready')) do
  for _, id in ipairs(call('LRANGE', prefix .. 'ready:' .. lane, 0, 19)) do
    local rec = load(id)
    if rec and rec.state == READY then
      oldest[#oldest + 1] = {lane, tonumber(rec.since)}
      break
    end
  end
end
return {now, call('HGETALL', prefix .. 'totals'), earlier, oldest}
