-- Shared by the scripts on a counter (KEYS[1]) and its guard (KEYS[2]). It leaves their state in s.
-- The guard's fields:
--   version               1, or 2 with a fingerprint; 'moved' once a move has stopped it
--   last, top             the counter as it was last left, and the highest serial ever leased
--   replid, server        the identity of the server that wrote them
--   rule, start, limit    of the rule that leased last
--   fingerprint           the alphabet and scramble that the counter is tied to
--   print_unknown         another system has counted on it, and nothing says how that printed
--   keep                  a rule that never resets has leased, so the keys never expire
--   prefix, token, new    whose register it belongs in, under which token, and that nothing is leased yet
--   entered               the expiry that the register has for it, or 0; set once it is born
--   ledger                a process with no ledger is refused
--   refused, stopped_at   why and when it stopped
--   doubt                 why a copy that was merged in cannot be trusted
--   advanced, taken       no hand-back goes below the first, and processes drop stock up to the second
--   clear                 how far above its rule's start recoveries have put every lease
--   recovery, recovery_skip   the latest recovery that raised it
--   lost_at, lost_guard   the evidence of the latest loss that was skipped, twice if the guard was gone

local function serial(text)
  if not text or text == '0' then return 0 end
  return #text <= 15 and string.find(text, '^[1-9]%d*$') and text + 0
end

local function bad(fault, fix) return add({'bad', 'fault', fault}, 'fix', fix) end

local value = redis.pcall('GET', KEYS[1])
local stored = redis.pcall('HGETALL', KEYS[2])
if type(value) == 'table' or stored.err then
  local kind, guard_kind = redis.call('TYPE', KEYS[1]).ok, redis.call('TYPE', KEYS[2]).ok
  if kind ~= 'string' and kind ~= 'none' then return add(bad('it is a ' .. kind .. ', not an integer'), 'bare', guard_kind == 'none' and '1') end
  if guard_kind ~= 'hash' and guard_kind ~= 'none' then return bad('its guard is a ' .. guard_kind .. ', not a hash') end
  -- The types are right, so a command is denied, and that error stands.
  redis.call('GET', KEYS[1])
  redis.call('HGETALL', KEYS[2])
end

local guard = {}
for i = 1, #stored, 2 do guard[stored[i]] = stored[i + 1] end
-- A lease empties these two, since a user that only leases has no right to HDEL.
if guard.new == '' then guard.new = nil end
if guard.doubt == '' then guard.doubt = nil end

local s = {
  exists = value and true, guarded = #stored > 0, counter = serial(value),
  last = serial(guard.last), top = serial(guard.top), advanced = serial(guard.advanced), clear = serial(guard.clear),
  start = serial(guard.start), limit = serial(guard.limit), lost_at = guard.lost_at and serial(guard.lost_at),
  fingerprint = guard.fingerprint or '', replid = guard.replid or '', server = guard.server or '',
  -- A lease or an operator has raised the counter under this guard.
  vouched = guard.replid and not guard.new,
  moved = string.sub(guard.version or '', 1, 5) == 'moved',
}

-- Format 2 is a guard with a fingerprint.
local function version() return s.fingerprint == '' and '1' or '2' end

if not s.counter then return add(bad('it does not hold a whole number from 0 to ' .. int(MAX_SERIAL)), 'bare', not s.guarded and '1') end
if s.moved and not arg.moving then return bad('it has moved to another server', 'point this process at that one') end
if s.guarded and not s.moved and guard.version ~= version() then return bad('its guard is not of format 1 or 2, so a newer seqlease may own it') end
if not (s.last and s.top and s.advanced and s.clear and s.start and s.limit) or guard.lost_at and not s.lost_at then return bad('its guard is damaged') end
if guard.ledger and not (arg.ledger or arg.reading) then return {'needs_ledger'} end

-- A stop with no time is of the form that kept its evidence in top alone.
if guard.refused and not guard.stopped_at then s.last = math.max(s.last, s.top) end
-- Nothing says how its serials were printed: it had no guard when seqlease met it, and no rule has leased since.
s.print_unknown = s.limit == 0 and (guard.print_unknown or not s.guarded)

-- With an exact floor, which a ledger gives, only a counter that is plainly too low shows a loss.
local function sign_of_loss(floor, exact)
  if s.counter < s.last or s.counter < floor then
    local gone = s.exists and '' or 'gone, as after an eviction or a flush, and so '
    return 'the counter is ' .. gone .. (s.counter < s.last and 'below its guard' or 'below a serial known to be taken')
  end
  if exact then return end
  if guard.doubt then return guard.doubt end
  -- A counter that is neither stamped nor in the register is taken as it stands.
  if (s.replid ~= '' or guard.entered) and stamped_elsewhere(s.replid, s.server) then
    return 'the server restarted or failed over, or the key moved'
  end
end

-- Returns the expiry for both keys, in milliseconds: the latest of wanted and their own, or 0 if none is known.
local function latest_expiry(wanted, now)
  if guard.keep or wanted == NEVER then return NEVER end
  if not (s.exists or s.guarded) then return wanted end
  local kept = now + math.max(redis.call('PTTL', KEYS[1]), redis.call('PTTL', KEYS[2]))
  -- The second of slack keeps rounding from nudging the expiry on every lease.
  return kept > now and kept > wanted + 1000 and kept or wanted
end

-- Writes fields to the guard, and gives both keys the expiry.
local function write(fields, expire_at)
  if expire_at == NEVER and not guard.keep then add(fields, 'keep', '1') end
  add(fields, 'prefix', not guard.prefix and arg.prefix)
  redis.call('HSET', KEYS[2], 'version', version(), unpack(fields))
  if expire_at == NEVER then
    redis.call('PERSIST', KEYS[1])
    redis.call('PERSIST', KEYS[2])
  elseif expire_at > 0 then
    redis.call('PEXPIREAT', KEYS[1], int(expire_at))
    redis.call('PEXPIREAT', KEYS[2], int(expire_at))
  end
end

-- Adds this server's identity to fields.
local function stamp(fields)
  if replid ~= '' or not guard.replid then
    s.server = server_stamp(s.server)
    if replid ~= guard.replid or s.server ~= guard.server then add(add(fields, 'replid', replid), 'server', s.server) end
  end
  return fields
end

-- Raises the counter and vouches for it, which erases every sign of loss. INCRBY, unlike SET, keeps the expiry.
local function raise(to, fields, expire_at)
  redis.call('INCRBY', KEYS[1], int(to - s.counter))
  add(add(fields, 'new', guard.new and ''), 'doubt', guard.doubt and '')
  write(stamp(add(add(fields, 'last', int(to)), 'top', int(math.max(s.top, to)))), expire_at)
end

local TOO_NARROW = 'the counter is too narrow for the skip of a recovery, and needs seqlease counters advance'

-- Stops the counter for every process. Each that is refused leaves the highest serial it knows, for the operator to read.
local function stop(sign, known, fields, expire_at, now)
  add(add(fields, 'refused', guard.refused or sign), 'stopped_at', guard.stopped_at or int(now))
  write(add(add(fields, 'last', int(known)), 'top', int(math.max(s.top, known))), expire_at)
end

-- Ends a stop on an operator's word. The caller has put the name in the register.
local function resume(to, fields, expire_at)
  add(fields, 'token', not guard.token and new_token())
  raise(to, add(fields, 'entered', guard.entered or '0'), expire_at)
  redis.call('HDEL', KEYS[2], 'refused', 'stopped_at')
end

