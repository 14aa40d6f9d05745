-- ARGV holds the owner, whether it has closed, and then each dropped range's counter, first serial and last serial.

local fault = unfit()
if fault then return {fault} end

local owner, closed, now = ARGV[1], ARGV[2] == 'true', now_ms()
for i = 3, #ARGV, 3 do
  local last = tonumber(ARGV[i + 2])
  local member = encode({counter = ARGV[i], first = tonumber(ARGV[i + 1]), last = last, kept = 0, time = now, id = owner, owner = owner, label = ''}, last)
  redis.call('ZADD', KEYS[10], '0', member)
  redis.call('ZADD', KEYS[11], pad(now), member)
end
if closed then redis.call('ZADD', KEYS[12], pad(now), owner) end
return {'ok'}
