-- ARGV holds how long to keep records, in milliseconds, and the most to remove. Replies with how many went.

local fault = unfit()
if fault then return {fault} end

local before, limit = '(' .. pad(math.max(now_ms() - tonumber(ARGV[1]), 0)), ARGV[2]

local old = redis.call('ZRANGEBYSCORE', KEYS[5], '-inf', before, 'LIMIT', '0', limit)
for _, member in ipairs(old) do
  local c = decode(member)
  local mark = read_mark(c.counter)
  -- The removal goes first, since a server that is out of memory allows the rest only after a write.
  remove(c)
  if mark and c.kept >= c.first and c.kept > mark.closed then
    mark.closed = c.kept
    write_mark(c.counter, mark)
  end
end
if #old > 0 then return {'ok', pad(#old)} end

-- No claim is left behind: each was made before its counter expired, so it was folded first.
local expired = redis.call('ZRANGEBYSCORE', KEYS[6], '-inf', before, 'LIMIT', '0', limit)
for _, counter in ipairs(expired) do
  redis.call('HDEL', KEYS[2], counter)
  redis.call('ZREM', KEYS[6], counter)
  local key = redis.call('HGET', KEYS[9], counter)
  if key then
    redis.call('HDEL', KEYS[9], counter)
    redis.call('ZREM', KEYS[8], key)
  end
end
if #expired > 0 then return {'ok', pad(#expired)} end

-- The claims that these tell of are older still, and so are gone.
local drops = redis.call('ZRANGEBYSCORE', KEYS[11], '-inf', before, 'LIMIT', '0', limit)
for _, member in ipairs(drops) do
  redis.call('ZREM', KEYS[10], member)
  redis.call('ZREM', KEYS[11], member)
end
local owners = redis.call('ZRANGEBYSCORE', KEYS[12], '-inf', before, 'LIMIT', '0', limit)
for _, owner in ipairs(owners) do redis.call('ZREM', KEYS[12], owner) end
return {'ok', pad(#drops + #owners)}
