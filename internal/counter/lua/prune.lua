-- Replies with the names of some entries that have expired or, given one whose counter is gone, removes it.

local now = now_ms()
if not arg.name then
  local reply = {'ok'}
  for _, member in ipairs(redis.call('ZRANGEBYLEX', KEYS[1], '[x', string.format('(x%015d', now), 'LIMIT', '0', arg.most)) do
    add(reply, 'name', string.sub(member, 18))
  end
  return reply
end

local token, expiry = entry(arg.name)
-- A move is reading the entries, and has read 'pruned' already.
if r.moved or not token or expiry == 0 or expiry >= now then return {'kept'} end
set('pruned', int(math.max(expiry, tonumber(r.pruned or 0))))
redis.call('ZREM', KEYS[1], members(arg.name, token, expiry))
return {'ok'}
