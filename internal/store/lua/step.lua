-- Reads the stored result of a step.
-- Arguments: ID, step name. Reply: the result, or nil.

return call('HGET', prefix .. 'steps:' .. ARGV[2], ARGV[3])
