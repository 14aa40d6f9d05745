-- ARGV holds names and values.

local arg = {key = '', fingerprint = ''}
for i = 1, #ARGV, 2 do arg[ARGV[i]] = ARGV[i + 1] end
local counter, first, last, expiry = arg.counter, tonumber(arg.first), tonumber(arg.last), tonumber(arg.expiry)

local fault = unfit()
if fault then return {fault} end
-- This changes nothing, but a server that is out of memory refuses it: before any other write, and for a probe too.
redis.call('SETNX', KEYS[1], VERSION)

local now, mark = now_ms(), read_mark(counter)
if expiry <= now then return {'expired'} end
if is_bound(mark) and mark.fingerprint ~= arg.fingerprint then return {'fingerprint'} end

for _, member in ipairs(redis.call('ZRANGEBYLEX', KEYS[4], from(counter, last), to(counter, last))) do
  if decode(member).id == arg.id then return {'ok'} end
end
-- Claims are disjoint, so if any overlaps, the first that keeps a serial from here on does.
local member = redis.call('ZRANGEBYLEX', KEYS[3], from(counter, first), to(counter, NEVER), 'LIMIT', '0', '1')[1]
local rival = member and decode(member)
if rival and rival.id == arg.id then return {'ok'} end
if rival and rival.first <= last or mark and first <= mark.closed then return {'overlap'} end

raise(counter, mark, {key = arg.key, highest = last, closed = 0, expiry = expiry, fingerprint = arg.fingerprint})
add({counter = counter, first = first, last = last, kept = last, time = now, id = arg.id, owner = arg.owner, label = arg.label})
return {'ok'}
