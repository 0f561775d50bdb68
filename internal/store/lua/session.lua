-- Reads a page of a named session's submissions, oldest first.
-- Arguments: the session's name, the entry to go on after, and the size of the page.
-- Reply: entries, each "<submitted> <ID>".
--unconfirmed

return call('ZRANGEBYLEX', prefix .. 'session:' .. ARGV[2], '(' .. ARGV[3], '+', 'LIMIT', 0, ARGV[4])
