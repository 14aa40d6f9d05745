-- Raises the counter on an operator's word, never lowers it, and ends its stop.

local to = number('to')
local in_doubt = not arg.exact and sign_of_loss(0)

-- Vouching erases the signs of loss, so a value below the evidence must not do it. Before any
-- lease has met the sign, nor must the evidence itself: that may be an old advance run again.
local evidence = math.max(s.counter, s.last, s.top)
if guard.refused and to < evidence or not guard.refused and in_doubt and to <= evidence then return {'low', 'evidence', int(evidence)} end

local limit = arg.limit and number('limit') or s.limit
if limit > 0 and to >= limit and to > s.counter and not arg.force then return {'past_limit'} end
if arg.dry_run then return {'ok'} end

-- No hand-back goes below 'advanced', and processes drop their stock up to 'taken'.
local fields = {'advanced', int(math.max(s.advanced, to))}
add(fields, 'taken', to > (tonumber(guard.taken or 0) or 0) and int(to))
add(fields, 'ledger', arg.exact and '1')
resume(math.max(s.counter, arg.exact and s.last or 0, to, number('floor')), fields, latest_expiry(number('expire_at'), now_ms()))
redis.call('HDEL', KEYS[2], 'print_unknown')
-- The operator has named this counter's own highest serial, which replaces a skip that was chosen for all.
if guard.refused then redis.call('HDEL', KEYS[2], 'clear') end
return {'ok'}
