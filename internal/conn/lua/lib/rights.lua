-- Asks the caller's ACL about a command, without running it.

-- name stands for each of the command's keys, channels and other arguments. Newer servers insist on a number of arguments
-- that fits the command. A server that cannot tell denies nothing.
local function is_denied(command, name)
  local args = {name, name, name, name}
  for count = redis.acl_check_cmd and #args or -1, 0, -1 do
    local fits, is_allowed = pcall(redis.acl_check_cmd, command, unpack(args, 1, count))
    if fits then return not is_allowed end
  end
  return false
end

-- Fails the script unless the ACL allows all of commands on a key. A rare path calls it before it writes.
local function insist(commands, name, what)
  local missing = ''
  for command in string.gmatch(commands, '%l+') do
    if is_denied(command, name) then missing = missing .. ' +' .. command end
  end
  if missing ~= '' then error('the ACL of the user denies what ' .. what .. ' needs: allow' .. missing) end
end

return {is_denied = is_denied, insist = insist}
