-- Shared by the scripts beside it: reads a counter (KEYS[1]) and its guard (KEYS[2]).
-- A script cannot roll back, so each one decides everything before its first write.
-- Each replies with a status, then its values, all as text.

local key, guard = KEYS[1], KEYS[2]
local VERSION, MAX_SERIAL = '1', 999999999999999

-- tostring and .. lose digits from 1e14 on.
local function int(n) return string.format('%d', n) end

local function now_ms()
  local time = redis.call('TIME')
  return tonumber(time[1]) * 1000 + math.floor(tonumber(time[2]) / 1000)
end

-- Returns '' where INFO is denied.
local function replication_id()
  local info = redis.pcall('INFO', 'replication')
  return type(info) == 'string' and string.match(info, 'master_replid:(%x+)') or ''
end

local function serial(text)
  if not text or text == '0' then return 0 end
  return #text <= 15 and string.match(text, '^[1-9]%d*$') and tonumber(text)
end

-- Returns the state, or nil and what is wrong with the keys.
local function read()
  local kind, guard_kind = redis.call('TYPE', key).ok, redis.call('TYPE', guard).ok
  if kind ~= 'string' and kind ~= 'none' then return nil, 'it is a ' .. kind .. ', not an integer' end
  if guard_kind ~= 'hash' and guard_kind ~= 'none' then return nil, 'its guard is a ' .. guard_kind .. ', not a hash' end

  local g = redis.call('HMGET', guard, 'version', 'last', 'top', 'limit', 'advanced', 'replid', 'refused', 'keep', 'lost_at')
  local s = {
    exists = kind == 'string', guarded = guard_kind == 'hash', counter = serial(redis.call('GET', key)),
    last = serial(g[2]), top = serial(g[3]), limit = serial(g[4]), advanced = serial(g[5]), lost_at = g[9] and serial(g[9]),
    stamped_by = g[6] or '', refused = g[7], keep = g[8], replid = replication_id(),
  }
  if not s.counter then return nil, 'it does not hold a whole number from 0 to ' .. int(MAX_SERIAL) end
  if s.guarded and g[1] ~= VERSION then return nil, 'its guard is not of format ' .. VERSION .. ', so a newer seqlease may own it' end
  if not (s.last and s.top and s.limit and s.advanced) or g[9] and not s.lost_at then return nil, 'its guard is damaged' end
  return s
end

local function sign_of_loss(s, floor)
  if s.counter < s.last then return 'the counter is below its guard' end
  if s.counter < floor then return 'the counter is below a serial known to be taken' end
  if s.replid ~= '' and s.stamped_by ~= '' and s.replid ~= s.stamped_by then return 'the server restarted or failed over, or the key moved' end
end

-- Returns the latest of wanted and the keys' own expiries, in milliseconds; 0 if none is set.
local function latest_expiry(wanted, now)
  local kept = now + math.max(redis.call('PTTL', key), redis.call('PTTL', guard))
  -- The second of slack keeps rounding from nudging the expiry on every lease.
  return kept > now and kept > wanted + 1000 and kept or wanted
end

-- Gives both keys one expiry; 0 removes it.
local function expire_both(at)
  for _, k in ipairs(KEYS) do
    if at == 0 then redis.call('PERSIST', k) else redis.call('PEXPIREAT', k, int(at)) end
  end
end

-- Raises the counter to value and vouches for it. INCRBY, unlike SET, keeps the expiry.
local function raise(s, value, ...)
  redis.call('INCRBY', key, int(value - s.counter))
  redis.call('HSET', guard, 'version', VERSION, 'last', int(value), 'top', int(math.max(s.top, value)),
    'replid', s.replid ~= '' and s.replid or s.stamped_by, ...)
end
