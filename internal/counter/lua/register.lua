-- Shared by the scripts on the register (KEYS[1]). It is one sorted set, read by the order of its members:
--   !FIELD=VALUE               a field of the register itself, left in r
--   nKEY\0{TOKEN:EXPIRY        a counter's entry; no key holds a brace
--   xEXPIRY KEY                the same entry by its expiry, in 15 digits, if it has one

local function starting_with(prefix)
  return redis.call('ZRANGEBYLEX', KEYS[1], '[' .. prefix, '(' .. prefix .. '~')
end

local r = {}
for _, member in ipairs(starting_with('!')) do
  local name, value = string.match(member, '^!([^=]*)=(.*)$')
  r[name or ''] = value
end
if r.version and r.version ~= '1' then return {'newer'} end
if arg.made and arg.made ~= r.made then return {'stale'} end

local function state()
  if not r.made then return 'missing' end
  if not r.replid or stamped_elsewhere(r.replid, r.server) then return 'in_doubt' end
  return 'ok'
end

local function set(name, value)
  if r[name] == value then return end
  if value ~= '' then redis.call('ZADD', KEYS[1], '0', '!' .. name .. '=' .. value) end
  if r[name] then redis.call('ZREM', KEYS[1], '!' .. name .. '=' .. r[name]) end
  r[name] = value ~= '' and value or nil
end

local function describe(status)
  local reply = {status}
  for name, value in pairs(r) do add(reply, name, value) end
  return reply
end

-- Returns the token and the expiry that a key is entered with, or nil.
local function entry(key)
  local member = starting_with('n' .. key .. '\0{')[1]
  if not member then return end
  local token, expiry = string.match(string.sub(member, #key + 4), '^(.*):(%d+)$')
  return token, expiry + 0
end

local function members(key, token, expiry)
  return 'n' .. key .. '\0{' .. token .. ':' .. int(expiry), string.format('x%015d ', expiry) .. key
end

