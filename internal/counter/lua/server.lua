-- Starts every script: its arguments, and the identity of the server that runs it.
-- A script cannot roll back, so each one decides everything before its first write.
-- Arguments are pairs of name and value, and one that is zero, empty or false is left out.
-- A reply is a status and then such pairs, all as text.
-- Some proxies read the source, so each call spells out its command and its KEYS[n].

local MAX_SERIAL = 999999999999999
local NEVER = MAX_SERIAL -- as an expiry

local arg = {}
for i = 1, #ARGV, 2 do arg[ARGV[i]] = ARGV[i + 1] end

local function number(name) return arg[name] and arg[name] + 0 or 0 end

-- tostring and .. lose digits from 1e14 on.
local function int(n) return string.format('%d', n) end

-- Appends a name and its value to a reply, or to a list of fields.
local function add(list, name, value)
  if value then
    list[#list + 1] = name
    list[#list + 1] = value
  end
  return list
end

local function now_ms()
  local time = redis.call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

-- Returns '' where INFO is denied. The caller may have asked for it on this connection instead.
local function info(section)
  local text = arg.info or redis.pcall('INFO', section)
  return type(text) == 'string' and text or ''
end

-- Returns one field of INFO's text, or ''. A plain find is several times faster than a pattern.
local function field(text, name)
  local _, colon = string.find(text, '\n' .. name .. ':', 1, true)
  return colon and string.sub(text, colon + 1, (string.find(text, '\r', colon, true) or 0) - 1) or ''
end

local function calls(commandstats, command)
  return tonumber(string.match(field(commandstats, 'cmdstat_' .. command), '%d+') or 0)
end

local replication = info('replication')
local replid = field(replication, 'master_replid')
if replid == '' and not (arg.info or arg.durable or arg.no_identity) then return {'ask'} end

-- A replica can be set to take writes, which it loses at its next sync.
if not arg.reading and string.find(replication, '\nrole:slave', 1, true) then
  return redis.error_reply('READONLY this server is a replica, not a primary')
end

-- Returns text that changes when the server restarts or becomes a replica, or '' if it cannot tell.
local function tenure()
  local run_id, received = field(info('server'), 'run_id'), field(info('stats'), 'total_net_repl_input_bytes')
  local commands = info('commandstats')
  -- After CONFIG RESETSTAT, a count of zero proves nothing.
  if run_id == '' or received == '' or received == '0' and calls(commands, 'config|resetstat') > 0 then return '' end
  -- A replica that never reached its primary received nothing, but was told to be one.
  local demotions = calls(commands, 'replicaof') + calls(commands, 'slaveof') + calls(commands, 'failover')
  return string.sub(run_id, 1, 16) .. ':' .. received .. ':' .. int(demotions)
end

-- Ids are cut short since Redis packs a hash only if each value fits in 64 bytes.
local function short(id) return string.sub(id, 1, 16) .. ':' end

-- A guard or the register is stamped with two fields: 'replid', and 'server', which is that id with the tenure.
-- This returns the second. The key or the caller usually has it, which saves three INFOs.
local function server_stamp(old)
  local prefix = short(replid)
  if replid == '' or string.sub(old, 1, #prefix) == prefix then return old end
  if arg.server and string.sub(arg.server, 1, #prefix) == prefix then return arg.server end
  return prefix .. tenure()
end

-- A backup or a first replica also changes the replication id, on a server that has lost nothing.
local function stamped_elsewhere(stamped_replid, stamped_server)
  if replid == stamped_replid or replid == '' or arg.durable then return false end
  local promoted = string.find(field(replication, 'master_replid2'), '[^0]')
  local current = promoted and '' or tenure()
  return current == '' or stamped_server ~= short(stamped_replid) .. current
end

-- Returns what an operator's command is tied to. It changes with a restart, a failover or a flush.
local function server_id()
  local commands = info('commandstats')
  return short(replid) .. int(calls(commands, 'flushall') + calls(commands, 'flushdb')) .. ';'
end
if arg.on and not string.find(arg.on, server_id(), 1, true) then return {'stale'} end

-- The server makes each token, so that a message that arrives twice cannot bring a lost one back.
local function new_token()
  local time = redis.call('TIME')
  return string.sub(redis.sha1hex(time[1] .. ':' .. time[2] .. ':' .. replid .. KEYS[1]), 1, 16)
end

