-- Takes a counter in doubt past its evidence and the skip, and ends its stop. Any other is only raised past its record.

local skip, record = number('skip'), number('record')
-- The guard that was seen is gone, so the counter has suffered a loss that the operator has not heard of.
if arg.token and arg.token ~= guard.token then return {'stale'} end

local in_doubt = guard.refused or not arg.exact and sign_of_loss(0) or arg.unborn_in_doubt and not guard.entered
local evidence, margin = 0, 0
if in_doubt then
  -- Serials that were handed back are free again only if nothing was lost.
  evidence, margin = math.max(s.counter, s.last, skip > 0 and s.top or 0, number('seen')), skip
elseif guard.recovery == arg.id then
  -- An earlier run of this recovery, or one beside it, may have had a smaller skip.
  evidence, margin = s.counter, math.max(skip - guard.recovery_skip, 0)
end
local to = math.max(s.counter, evidence > 0 and evidence + margin or 0, record > 0 and record + skip or 0)
if not in_doubt and to == s.counter and margin == 0 then return {'kept'} end

-- 'clear' is how far above its rule's start every lease must lie. A counter that was never born owes the earlier skips too.
local clear = math.max(s.clear, guard.entered and 0 or number('birth_floor')) + margin
local start = math.max(s.start, number('start'), 1)
local limit = arg.limit and number('limit') or s.limit
if limit > 0 and clear > 0 then to = math.max(to, start - 1 + clear) end

local now = now_ms()
local expire_at = latest_expiry(number('expire_at'), now)
if expire_at ~= 0 and expire_at <= now then return {'kept'} end

local fields = {'start', int(start)}
if margin > 0 or in_doubt then add(add(fields, 'recovery', arg.id), 'recovery_skip', int(skip)) end
add(fields, 'print_unknown', s.print_unknown and s.counter > 0 and '1')

-- One skip cannot suit serials of every width, and a spent counter cannot be mended. So this one waits for an advance.
local known = math.max(s.counter, s.last, record)
if limit > 0 and to >= limit and to > known and known < limit then
  if not in_doubt and margin == 0 and record <= s.counter then return {'kept'} end
  add(fields, 'clear', int(math.min(to - start + 1, MAX_SERIAL)))
  stop(TOO_NARROW, known, fields, expire_at, now)
  return {'spent'}
end

to = math.min(to, MAX_SERIAL)
add(fields, 'clear', clear > 0 and int(math.min(clear, MAX_SERIAL)))
resume(to, add(fields, 'advanced', int(to)), expire_at)
return {'ok'}
