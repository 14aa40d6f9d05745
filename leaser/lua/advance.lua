-- Raises the counter to ARGV[1], never lowers it, and lets a refused counter run.

local to = tonumber(ARGV[1])

local s, fault = read()
if not s then return {'bad', fault} end

-- Stamping the guard erases the signs of loss, so a value below the evidence must not do it.
local sign, evidence = sign_of_loss(s, 0), math.max(s.counter, s.top)
if (s.refused or sign) and to < evidence then return {'low', int(evidence)} end
-- Nor must one that adds nothing to it, such as an old advance run again: the next lease has yet to meet the sign.
if sign and not s.refused and to == evidence then return {'ok'} end

local expire_at = s.keep and 0 or latest_expiry(0, now_ms())
-- 'advanced' keeps a hand-back from undoing this.
raise(s, math.max(s.counter, to), 'advanced', int(math.max(s.advanced, to)))
redis.call('HDEL', guard, 'refused')
expire_both(expire_at)
return {'ok'}
