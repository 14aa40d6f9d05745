-- Replies with a counter and its guard. For a move it can also stop the counter, in the same step.

if not (s.exists or s.guarded) then return {'missing'} end

local reply = {
  'ok', 'value', int(s.counter), 'last', int(s.last), 'top', int(math.max(s.top, s.last)), 'expiry', int(latest_expiry(0, now_ms())),
}
for _, name in ipairs({
  'start', 'limit', 'rule', 'fingerprint', 'advanced', 'clear', 'lost_at', 'ledger',
  'refused', 'stopped_at', 'doubt', 'recovery', 'token', 'entered', 'prefix',
}) do
  add(reply, name, guard[name])
end
add(reply, 'lost_guard', guard.lost_at and guard.lost_guard == guard.lost_at and '1')
add(reply, 'print_unknown', s.print_unknown and '1')
add(reply, 'sign', sign_of_loss(0) or guard.version == 'moved-done' and 'an earlier move carried the counter away')

if arg.stop and not s.moved then redis.call('HSET', KEYS[2], 'version', 'moved') end
return reply
