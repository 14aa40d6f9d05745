-- Gives birth to a counter that exists, and leases nothing. One that is in doubt only has its name entered, so that listings show it.

if not (s.exists or s.guarded) then return {'ok'} end

local expire_at = latest_expiry(0, now_ms())
if not answered and needs_entry(expire_at) then return ask_register(expire_at) end
if not won or guard.refused or sign_of_loss(0) then return {'ok'} end

if s.exists then
  raise(s.counter, activate({}), expire_at)
else
  write(activate({}), expire_at)
end
return {'ok'}
