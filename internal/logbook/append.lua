-- KEYS[1] is a log, and KEYS[2] the register that witnesses it, if there is one.
-- Replies 1; or 0 if the log does not hold just the count of entries given; or -1 if it was lost.
-- entries is one argument, a line for each key and each value, since some servers take only a few thousand.
local count, entries, witness = tonumber(ARGV[1]), ARGV[2], ARGV[3]

if tonumber(redis.call('HMGET', KEYS[1], 'count')[1] or '0') ~= count then return 0 end
-- Only an operator makes a register.
if KEYS[2] and redis.call('TYPE', KEYS[2]).ok == 'zset' then
  local seen_before = redis.call('ZADD', KEYS[2], '0', witness) == 0
  if seen_before and count == 0 then return -1 end
end
for key, value in string.gmatch(entries, '([^\n]+)\n([^\n]+)\n') do
  redis.call('HSET', KEYS[1], string.format('#%d', count), key .. '\n' .. value, '=' .. key, value)
  count = count + 1
end
redis.call('HSET', KEYS[1], 'count', string.format('%d', count))
return 1
