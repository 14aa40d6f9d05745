-- Cuts a range, unless the counter is in doubt or has yet to be born.

local count, at_least, start, limit = number('count'), number('at_least'), number('start'), number('limit')
local floor, fingerprint = number('floor'), arg.fingerprint or ''

-- An expiry in the past deletes the key, which would then grant the same range forever.
local now = now_ms()
if number('expire_at') <= now then return {'expired'} end
local expire_at = latest_expiry(number('expire_at'), now)

-- A ledger that has never seen the key speaks only for a counter that began under it.
local exact = arg.exact and not (arg.unseen and (guard.doubt or not guard.ledger and (s.exists or s.vouched)))
if replid == '' and arg.refuse and not (exact or arg.durable) then return {'blind'} end

local fields = won and activate({}) or {}
-- A recovery's skip counts from the rule's start too, since the lost leases began there. A floor that it covers shows no new loss.
local lowest = start - 1 + s.clear
local sign = sign_of_loss(s.clear > 0 and floor <= lowest and 0 or floor, exact) or arg.refuse and lost and arg.lost

if fingerprint ~= s.fingerprint then
  local nothing_out = s.counter == 0 and not sign and not guard.refused
  local never_leased = s.fingerprint == '' and s.limit == 0 and (not s.print_unknown or s.counter == 0)
  if not (nothing_out or never_leased) then return add({'fingerprint', 'found', s.fingerprint}, 'print_unknown', s.print_unknown and '1') end
end

if arg.can_raise_floor and (sign or not (s.vouched or exact)) then return {'floor_needed'} end

-- Under refuse nothing is leased unless the register names the counter. Under skip only a new counter asks it.
-- A sign is answered at once, unless Redis has nothing of the counter: then the register may know of a recovery.
local blank = not (s.exists or s.vouched) and s.last == 0
if not (answered or arg.ledger_in_use or guard.refused or arg.refuse and sign and not (blank and floor > 0)) then
  if needs_entry(expire_at) and (arg.refuse or guard.entered or not s.vouched) then return add(ask_register(expire_at), 'suspect', sign and '1') end
end

add(fields, 'limit', limit ~= s.limit and arg.limit)
add(fields, 'start', start ~= s.start and arg.start)
add(fields, 'rule', (arg.rule or '') ~= (guard.rule or '') and (arg.rule or ''))
add(fields, 'fingerprint', fingerprint ~= s.fingerprint and fingerprint)
s.fingerprint = fingerprint

local known = math.max(s.counter, s.last, floor)
local guessing = sign and not exact
local spent = s.clear > 0 and known < limit and lowest >= limit and TOO_NARROW

if guard.refused or spent or guessing and arg.refuse then
  stop(sign or spent, known, fields, expire_at, now)
  local reply = {'refused', 'cause', guard.refused or sign or spent, 'evidence', int(math.max(known, s.top)), 'counter', int(s.counter)}
  return add(add(reply, 'sign', not guard.refused and (sign or spent)), 'unnamed', not (guard.refused or guard.entered or answered) and '1')
end

-- Returns the serials that the default skip is 1% of. A serial that widens has no end,
-- and what is left of one width can be nothing, so there it is the whole width.
local function room(taken)
  if not arg.width then return limit - taken end
  local radix, width, digits, highest = number('radix'), number('width'), 0, 0
  while highest < limit and (digits < width or highest <= taken) do
    digits, highest = digits + 1, highest * radix + radix - 1
  end
  return math.min(highest, limit)
end

local function skip_from(evidence, guard_gone)
  if arg.skip then return math.min(number('skip'), MAX_SERIAL - evidence) end
  local wanted = math.max(math.floor(room(evidence) / 100), (guard_gone and 100 or 10) * number('lease_size'))
  return math.max(0, math.min(wanted, math.floor((limit - evidence) / 2)))
end

-- Rules that share a key can differ in start, width or loss_skip. So the evidence of the
-- latest loss that was skipped stays in the guard, and every lease keeps its own skip away from it.
if s.lost_at and not exact then
  local lost_at = math.max(s.lost_at, start - 1)
  lowest = math.max(lowest, lost_at + skip_from(lost_at, guard.lost_guard == guard.lost_at))
end
-- A lost lease may have jumped to start, or clear of an earlier loss, so both count as evidence.
local evidence = math.max(known, lowest, exact and 0 or s.top)

local reply = {'exhausted'}
local function tell_passed(taken)
  if taken > known then add(add(reply, 'passed_first', int(known + 1)), 'passed_last', int(taken)) end
end

if guessing and evidence + at_least > limit then
  -- This request fails whatever the skip. Keep the evidence, and leave the sign for a lease that can act on it.
  write(add(add(fields, 'last', int(evidence)), 'top', int(evidence)), expire_at)
  tell_passed(evidence)
  return reply
end

local skipped = guessing and skip_from(evidence, not s.vouched) or 0
local taken = guessing and evidence + skipped or math.max(known, lowest)
local granted = math.min(count, limit - taken)
if granted < at_least then granted = 0 end
if granted == 0 and not sign then return reply end

if guessing then add(add(fields, 'lost_at', int(evidence)), 'lost_guard', s.vouched and '' or int(evidence)) end
add(fields, 'ledger', arg.ledger_in_use and not guard.ledger and '1')
raise(taken + granted, fields, expire_at)

if sign then add(add(add(add(reply, 'sign', sign), 'evidence', int(evidence)), 'counter', int(s.counter)), 'skipped', int(skipped)) end
tell_passed(taken)
add(reply, 'blind', replid == '' and '1')
add(reply, 'server', s.server ~= arg.server and s.server)
add(reply, 'advanced', guard.taken)
add(reply, 'enlisted', arg.ledger_in_use and not guard.ledger and '1')
if granted > 0 then
  reply[1] = 'ok'
  add(add(reply, 'first', int(taken + 1)), 'last', int(taken + granted))
end
return reply
