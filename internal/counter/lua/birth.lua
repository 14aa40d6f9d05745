-- The guard's side of a birth: its first step and its third. enter.lua is the second.

-- The register's answer counts only for the guard that asked. Any other was made since, and must ask for itself.
local answered = guard.token and guard.token == arg.token
local won = answered and arg.won
local born = guard.entered and guard.prefix == arg.prefix
local lost = answered and arg.lost and not born

-- This prefix's register must know the counter for as long as it lives, so a later expiry is entered too.
local function needs_entry(expire_at) return not born or expire_at > guard.entered + 1000 end

-- The first step: gives the guard a token, and sends the caller to the register with it.
local function ask_register(expire_at)
  local token = guard.token or new_token()
  if not guard.token then
    local fields = add({'token', token}, 'new', not s.vouched and '1')
    add(fields, 'print_unknown', s.print_unknown and s.counter > 0 and '1')
    write(s.replid == '' and stamp(fields) or fields, expire_at)
  end
  return add({'unborn', 'token', token, 'expiry', int(expire_at), 'server', s.server}, 'entered', born and '1')
end

-- The third step: adds the fields that say that the register has this guard's token.
local function activate(fields)
  if not guard.entered and number('birth_floor') > s.clear then
    s.clear = number('birth_floor')
    add(fields, 'clear', arg.birth_floor)
  end
  add(fields, 'prefix', guard.prefix and guard.prefix ~= arg.prefix and arg.prefix)
  return add(fields, 'entered', int(number('expiry')))
end

