-- Raises the counter to ARGV[1], never lowers it, and clears any doubt.

local to = tonumber(ARGV[1])

local s, fault = read()
if not s then return {'bad', fault} end

-- Stamping the guard erases the signs of loss, so a value below the evidence must not do it.
local evidence = math.max(s.counter, s.top)
if (s.refused or sign_of_loss(s, 0)) and to < evidence then return {'low', int(evidence)} end

local expire_at = s.keep and 0 or latest_expiry(0, now_ms())
-- 'advanced' keeps a hand-back from undoing this.
raise(s, math.max(s.counter, to), 'advanced', int(math.max(s.advanced, to)))
redis.call('HDEL', guard, 'refused')
expire_both(expire_at)
return {'ok'}
