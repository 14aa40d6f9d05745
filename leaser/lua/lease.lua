-- Replies: status, first, last, sign, counter found, evidence, skipped, replication id.

local count, at_least, start, limit = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])
local floor, expire_at = tonumber(ARGV[5]), tonumber(ARGV[6])
local refuse, fixed_skip, lease_size, width = ARGV[7] == 'true', tonumber(ARGV[8]), tonumber(ARGV[9]), tonumber(ARGV[10])

-- Returns the serials that the default skip is 1% of. A serial that widens has no end,
-- and what is left of one width can be nothing, so there it is the whole width.
local function room(taken)
  if width == 0 then return limit - taken end
  local highest = 10 ^ width - 1
  while highest <= taken do highest = highest * 10 + 9 end
  return math.min(highest, limit)
end

local function skip_from(evidence)
  if fixed_skip > 0 then return math.min(fixed_skip, MAX_SERIAL - evidence) end
  local wanted = math.max(math.floor(room(evidence) / 100), 10 * lease_size)
  return math.max(0, math.min(wanted, math.floor((limit - evidence) / 2)))
end

local s, fault = read()
if not s then return {'bad', fault} end

-- An expiry in the past deletes the key, which would then grant the same range forever.
local now = now_ms()
if expire_at ~= 0 and expire_at <= now then return {'expired'} end
local keep = expire_at == 0 or s.keep
expire_at = keep and 0 or latest_expiry(expire_at, now)

-- Rules that share a key can differ in start, width or loss_skip. So the evidence of
-- the latest loss stays in the guard, and every lease keeps its own skip away from it.
local lost_at = s.lost_at and math.max(s.lost_at, start - 1)
local clear_of_loss = lost_at and lost_at + skip_from(lost_at) or 0

-- A lost lease may have jumped to start, or clear of an earlier loss, so both count as evidence.
local sign, evidence = sign_of_loss(s, floor), math.max(s.counter, s.top, floor, start - 1, clear_of_loss)
local function reply(status, first, last, skipped)
  return {status, int(first), int(last), not s.refused and sign or '', int(s.counter), int(evidence), int(skipped), s.replid}
end

if s.refused or sign and refuse then
  -- Every refused process leaves its floor in top, for the operator to read.
  redis.call('HSET', guard, 'version', VERSION, 'refused', s.refused or sign, 'top', int(evidence))
  expire_both(expire_at)
  return reply('refused', 0, 0, 0)
end

if sign and evidence + at_least > limit then
  -- This request fails whatever the skip. Keep the evidence, and leave the sign for a lease that can act on it.
  redis.call('HSET', guard, 'version', VERSION, 'last', int(evidence), 'top', int(evidence))
  expire_both(expire_at)
  return {'exhausted'}
end

local skipped = sign and skip_from(evidence) or 0
local taken = sign and evidence + skipped or math.max(s.counter, start - 1, clear_of_loss)

local granted = math.min(count, limit - taken)
if granted < at_least then granted = 0 end

if granted > 0 or sign then
  raise(s, taken + granted, 'limit', int(limit))
  if sign then redis.call('HSET', guard, 'lost_at', int(evidence)) end
  if keep and not s.keep then redis.call('HSET', guard, 'keep', '1') end
  expire_both(expire_at)
end
return reply(granted > 0 and 'ok' or 'exhausted', taken + 1, taken + granted, skipped)
