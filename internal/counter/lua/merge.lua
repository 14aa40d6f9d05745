-- Merges a copy of a counter into this server's. It lowers nothing, and ends no stop.
-- The counter is left in doubt if the copy raises it, unless the copy is whole: no serial above it is out.

local to, fingerprint = number('to'), arg.fingerprint or ''
local now = now_ms()
if arg.expire_at and number('expire_at') <= now then return {'expired'} end

-- Only a counter that no rule has leased from can take on the other's way of printing.
if fingerprint ~= s.fingerprint then
  if fingerprint ~= '' and (s.fingerprint ~= '' or s.limit > 0) or fingerprint == '' and arg.limit then
    return bad('its copy has another alphabet or scramble secret', 'give the rule another key and prefix')
  end
  if fingerprint ~= '' then s.fingerprint = fingerprint end
end

-- What a move left behind here is older than the copy, and says nothing of a loss.
local refused = not s.moved and guard.refused
local sign = not s.moved and sign_of_loss(0)
local raised = s.moved or not s.exists or s.counter < to
local vouch = arg.whole and not refused and (not sign or arg.exact or to >= math.max(s.counter, s.last))
local stopped = refused or raised and arg.refused
local doubt = not vouch and (raised or sign)

local reply = {raised and 'raised' or 'kept'}
add(reply, 'stopped', stopped and '1')
add(reply, 'doubt', doubt and '1')
-- An earlier run of this move leaves the counter at both 'to' and 'advanced'. A lease can reach the first alone.
add(reply, 'drawn_here', arg.moving and not s.moved and s.vouched and s.limit > 0 and (s.counter ~= to or s.counter > s.advanced) and '1')
if arg.dry_run then return reply end

-- Even a counter that is left to run needs 'advanced', or a hand-back could take it below the copy.
local fields = {'advanced', int(math.max(s.advanced, number('advanced'), to))}
add(fields, 'fingerprint', s.fingerprint ~= '' and s.fingerprint)
add(fields, 'clear', number('clear') > s.clear and arg.clear)
add(fields, 'ledger', arg.in_ledger)
add(fields, 'print_unknown', (arg.print_unknown and (raised or not s.guarded) or s.print_unknown and s.counter > 0) and '1')
if arg.limit and (s.limit == 0 or raised) then add(add(add(fields, 'limit', arg.limit), 'start', int(number('start'))), 'rule', arg.rule or '') end
if number('lost_at') > (s.lost_at or 0) then add(add(fields, 'lost_at', arg.lost_at), 'lost_guard', arg.lost_guard and arg.lost_at or '') end

local expire_at, value = latest_expiry(number('expire_at'), now), math.max(s.counter, to)
s.top = math.max(s.top, number('top'))
if vouch then
  resume(math.max(value, s.last), fields, expire_at)
  return reply
end

-- The doubt goes first, in case the script stops.
if doubt then redis.call('HSET', KEYS[2], 'version', version(), 'doubt', guard.doubt or arg.doubt or sign) end
redis.call('INCRBY', KEYS[1], int(value - s.counter))
if stopped then
  stop(stopped, math.max(value, s.last, number('top')), fields, expire_at, now)
else
  write(add(add(fields, 'last', int(math.max(value, s.last))), 'top', int(math.max(s.top, value))), expire_at)
end
return reply
