-- ARGV holds two bounds, as ZRANGEBYLEX takes them, and the most keys wanted.
-- Replies with how many keys lie between the bounds, and then the first of them.

local fault = unfit()
if fault then return {fault} end

local reply = {'ok', pad(redis.call('ZLEXCOUNT', KEYS[8], ARGV[1], ARGV[2]))}
for _, key in ipairs(redis.call('ZRANGEBYLEX', KEYS[8], ARGV[1], ARGV[2], 'LIMIT', '0', ARGV[3])) do reply[#reply + 1] = key end
return reply
