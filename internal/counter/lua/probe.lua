-- Makes a write that changes nothing. It meets whatever would stop a lease, and gives WAIT something to wait for.

now_ms()
local kind = redis.call('TYPE', KEYS[2]).ok
local version = kind == 'hash' and redis.call('HGET', KEYS[2], 'version')
if version then
  redis.call('HSET', KEYS[2], 'version', version)
elseif kind == 'none' then
  redis.call('HSET', KEYS[2], 'version', '1')
  redis.call('PEXPIREAT', KEYS[2], '1') -- this deletes it, and a user that leases has no right to DEL
end
return {'ok'}
