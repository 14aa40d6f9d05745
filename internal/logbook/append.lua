-- KEYS[1] is a log. Replies 1, or 0 if it does not hold just the count of entries given.
-- entries is one argument, a line for each key and each value, since some servers take only a few thousand.
local count, entries = tonumber(ARGV[1]), ARGV[2]

if tonumber(redis.call('HMGET', KEYS[1], 'count')[1] or '0') ~= count then return 0 end
for key, value in string.gmatch(entries, '([^\n]+)\n([^\n]+)\n') do
  redis.call('HSET', KEYS[1], string.format('#%d', count), key .. '\n' .. value, '=' .. key, value)
  count = count + 1
end
redis.call('HSET', KEYS[1], 'count', string.format('%d', count))
return 1
