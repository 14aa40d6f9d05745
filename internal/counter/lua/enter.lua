-- The second step of a birth: enters a name with its guard's token, if the name is absent.
-- An operator enters a name with a token that no guard holds, so that the counter cannot be born again.

local token, expiry = entry(arg.name)
if arg.reading then return add(add({'ok'}, 'token', token), 'expiry', token and int(expiry)) end

local now, wanted, current = now_ms(), number('expiry'), state()
if current == 'missing' then return {current} end
if arg.token then
  if r.moved then return {'moved'} end
  if r.ledger and not arg.ledger then return {'needs_ledger'} end
  if current ~= 'ok' and arg.refuse then return {current} end
  -- Its entry may have been pruned, and a clock that has gone back would then start the counter again.
  if not token and wanted > 0 and wanted <= tonumber(r.pruned or 0) then return {'pruned'} end
end

if not token or wanted > expiry then
  local name, by_expiry = members(arg.name, token or arg.token or '-', wanted)
  redis.call('ZADD', KEYS[1], '0', name)
  if wanted > 0 and wanted < NEVER then redis.call('ZADD', KEYS[1], '0', by_expiry) end
  if token then redis.call('ZREM', KEYS[1], members(arg.name, token, expiry)) end
end

if current ~= 'ok' then return {current} end
local reply = describe((not token or token == arg.token or arg.entered) and 'won' or 'lost')
return add(reply, 'expired', int(redis.call('ZLEXCOUNT', KEYS[1], '[x', string.format('(x%015d', now))))
