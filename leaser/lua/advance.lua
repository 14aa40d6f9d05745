-- Raises the counter to ARGV[1], never lowers it, and lets a refused counter run.

local to = tonumber(ARGV[1])

local s, fault = read()
if not s then return {'bad', fault} end

-- Stamping the guard erases the signs of loss, so a value below the evidence must not do it. Before
-- any lease has met the sign, nor must the evidence itself: that may be an old advance run again.
local evidence = math.max(s.counter, s.top)
local lowest = s.refused and evidence or sign_of_loss(s, 0) and evidence + 1 or 0
if to < lowest then return {'low', int(evidence)} end

local expire_at = s.keep and 0 or latest_expiry(0, now_ms())
-- 'advanced' keeps a hand-back from undoing this.
raise(s, math.max(s.counter, to), 'advanced', int(math.max(s.advanced, to)))
redis.call('HDEL', guard, 'refused')
expire_both(expire_at)
return {'ok'}
