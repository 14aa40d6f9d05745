-- KEYS: the hash, the count of edits, the histories.
-- ARGV: the count that the editor read, then for each rule: its id, the value
-- that the editor read, the new value, the new history. '' stands for no value.
-- Replies 1, or 0 if anything changed meanwhile. It checks all before it writes any.

if (redis.call('GET', KEYS[2]) or '0') ~= ARGV[1] then return 0 end
for i = 2, #ARGV, 4 do
  if (redis.call('HGET', KEYS[1], ARGV[i]) or '') ~= ARGV[i + 1] then return 0 end
end

redis.call('INCR', KEYS[2])
for i = 2, #ARGV, 4 do
  redis.call('HSET', KEYS[3], ARGV[i], ARGV[i + 3])
  if ARGV[i + 2] == '' then redis.call('HDEL', KEYS[1], ARGV[i]) else redis.call('HSET', KEYS[1], ARGV[i], ARGV[i + 2]) end
end
return 1
