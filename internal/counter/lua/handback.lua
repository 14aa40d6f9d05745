-- Lowers the counter to just before the tail, if nobody has leased since and nothing is in doubt.
-- It reads only what that takes, since a process that stops hands back all its keys at once.

-- A key of the wrong type gives an error, which matches nothing.
if redis.pcall('GET', KEYS[1]) ~= arg.last then return {'kept'} end
local version, last, advanced, refused, doubt, stamped_replid, stamped_server =
  unpack(redis.pcall('HMGET', KEYS[2], 'version', 'last', 'advanced', 'refused', 'doubt', 'replid', 'server'))

local first = number('first')
if version ~= '1' and version ~= '2' or last ~= arg.last or refused or (doubt or '') ~= '' then return {'kept'} end
if (tonumber(advanced or 0) or first) >= first then return {'kept'} end
if (stamped_replid or '') ~= '' and stamped_elsewhere(stamped_replid, stamped_server) then return {'kept'} end

-- The guard goes first: were the script to stop between the writes, it would show no loss.
redis.call('HSET', KEYS[2], 'last', int(first - 1))
redis.call('INCRBY', KEYS[1], int(first - 1 - number('last')))
return {'ok'}
