-- Extends leases that still stand.
-- Arguments: lease duration, tokens.
-- Reply, as lines: "lost <token>", and "revoked <token> <ID> <reason>" as on the work channel.
--include writes

allow_when_full()
local expiry, lines = digits(now + ARGV[2]), {}
local scores = call('ZMSCORE', prefix .. 'leases', unpack(ARGV, 3))
for i = 3, #ARGV do
  local token = ARGV[i]
  if tonumber(scores[i - 2] or 0) > now then
    put_scored('leases', token, expiry)
    local revoked = call('HGETALL', prefix .. 'revoked:' .. token)
    for r = 1, #revoked, 2 do
      lines[#lines + 1] = 'revoked ' .. token .. ' ' .. revoked[r] .. ' ' .. string.match(revoked[r + 1], '^[^ ]+')
    end
  else
    lines[#lines + 1] = 'lost ' .. token
  end
end
flush_writes()
return table.concat(lines, '\n')
