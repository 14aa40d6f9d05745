-- ARGV holds a counter, the first serial wanted, the most claims wanted, and the most of each other kind of record.
-- Replies with the mark, and then the records. Each begins with a letter for its kind: a claim whose owner
-- is open (o) or has settled (s), a claim that handed back (h), or a dropped range (d).

local counter, first, limit, others = ARGV[1], tonumber(ARGV[2]), ARGV[3], ARGV[4]

local fault = unfit()
if fault then return {fault} end

local reply = {'ok', redis.call('HGET', KEYS[2], counter) or ''}
local claims = redis.call('ZRANGEBYLEX', KEYS[3], from(counter, first), to(counter, NEVER), 'LIMIT', '0', limit)
for _, member in ipairs(claims) do
  reply[#reply + 1] = (redis.call('ZSCORE', KEYS[12], decode(member).owner) and 's' or 'o') .. member
end

local last = #claims == tonumber(limit) and decode(claims[#claims]).kept or NEVER
for _, member in ipairs(redis.call('ZRANGEBYLEX', KEYS[4], from(counter, first), to(counter, last), 'LIMIT', '0', others)) do
  reply[#reply + 1] = 'h' .. member
end
for _, member in ipairs(redis.call('ZRANGEBYLEX', KEYS[10], from(counter, first), to(counter, NEVER), 'LIMIT', '0', others)) do
  reply[#reply + 1] = 'd' .. member
end
return reply
