-- Shared by the scripts beside it. Each replies with a status, then its values, all as text.
--
-- KEYS[1] is the schema's version.
-- KEYS[2] is a hash from a counter's id to its mark.
-- KEYS[3] holds the claims that keep a serial, sorted by counter and last serial kept.
-- KEYS[4] holds the claims that handed serials back, sorted by counter and last serial leased.
-- KEYS[5] holds every claim, scored by its time.
-- KEYS[6] holds the counters that expire, scored by when.
-- KEYS[7] is the schema's revision. One only adds, so a program refuses a later version but not a later revision.
-- KEYS[8] holds the counters' keys, in byte order.
-- KEYS[9] is a hash from a counter's id to its key.
-- KEYS[10] holds the ranges that their holders dropped, sorted by counter and last serial.
-- KEYS[11] holds the same, scored by their time.
-- KEYS[12] holds the owners that have closed, scored by when.

local VERSION, REVISION = 1, 2
local NEVER = 999999999999999
-- Every field but the last has a fixed width, so members sort as their numbers do.
local ID, NUMBER = 22, 15

local function pad(n) return string.format('%015d', n) end

local function now_ms()
  local time = redis.call('TIME')
  return tonumber(time[1]) * 1000 + math.floor(tonumber(time[2]) / 1000)
end

-- Returns why this server cannot serve as the ledger, or nil.
local function unfit()
  local info = redis.pcall('INFO', 'replication')
  if type(info) == 'string' and string.find(info, 'role:slave', 1, true) then return 'replica' end
  local version = redis.call('GET', KEYS[1])
  if not version then return 'uninitialized' end
  if tonumber(version) ~= VERSION then return 'newer' end
  if tonumber(redis.call('GET', KEYS[7]) or '1') < REVISION then return 'uninitialized' end
end

local function number_at(text, skip, n) return tonumber(string.sub(text, skip + (n - 1) * NUMBER + 1, skip + n * NUMBER)) end

local function read_mark(id)
  local text = redis.call('HGET', KEYS[2], id)
  return text and {
    highest = number_at(text, 0, 1), closed = number_at(text, 0, 2), expiry = number_at(text, 0, 3),
    fingerprint = string.sub(text, 3 * NUMBER + 1),
  }
end

local function write_mark(id, mark)
  redis.call('HSET', KEYS[2], id, pad(mark.highest) .. pad(mark.closed) .. pad(mark.expiry) .. mark.fingerprint)
end

local function is_bound(mark) return mark and mark.highest > 0 and mark.fingerprint ~= '*' end

-- Raises a counter's marks and its expiry, and lists its key. mark is false if it has none yet.
local function raise(id, mark, to)
  mark = mark or {highest = 0, closed = 0, expiry = 0}
  if not is_bound(mark) then mark.fingerprint = to.fingerprint end
  if to.expiry > mark.expiry then
    mark.expiry = to.expiry
    if to.expiry == NEVER then redis.call('ZREM', KEYS[6], id) else redis.call('ZADD', KEYS[6], pad(to.expiry), id) end
  end
  mark.highest, mark.closed = math.max(mark.highest, to.highest), math.max(mark.closed, to.closed)
  write_mark(id, mark)
  if not string.find(to.key, '[{}]') and redis.call('HSETNX', KEYS[9], id, to.key) == 1 then redis.call('ZADD', KEYS[8], '0', to.key) end
end

-- A claim is one text in all its sets, and a dropped range is written like one: its counter, the number that it sorts by, then its fields.
local function encode(c, order)
  return c.counter .. pad(order) .. pad(c.first) .. pad(c.last) .. pad(c.kept) .. pad(c.time) .. c.id .. c.owner .. c.label
end

local function decode(member)
  local rest = ID + 5 * NUMBER
  return {
    counter = string.sub(member, 1, ID),
    first = number_at(member, ID, 2), last = number_at(member, ID, 3), kept = number_at(member, ID, 4), time = number_at(member, ID, 5),
    id = string.sub(member, rest + 1, rest + ID), owner = string.sub(member, rest + ID + 1, rest + 2 * ID),
    label = string.sub(member, rest + 2 * ID + 1),
  }
end

local function add(c)
  if c.kept >= c.first then redis.call('ZADD', KEYS[3], '0', encode(c, c.kept)) end
  if c.kept < c.last then redis.call('ZADD', KEYS[4], '0', encode(c, c.last)) end
  redis.call('ZADD', KEYS[5], pad(c.time), encode(c, 0))
end

local function remove(c)
  redis.call('ZREM', KEYS[3], encode(c, c.kept))
  redis.call('ZREM', KEYS[4], encode(c, c.last))
  redis.call('ZREM', KEYS[5], encode(c, 0))
end

-- These bound the members of one counter that sort from low to high. A colon sorts after every digit.
local function from(id, low) return '[' .. id .. pad(low) end
local function to(id, high) return '(' .. id .. pad(high) .. ':' end
