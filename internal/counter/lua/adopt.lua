-- Gives birth to a counter that exists, and leases nothing. It leaves one that is in doubt as it is.

if not (s.exists or s.guarded) or guard.refused or lost or sign_of_loss(0) then return {'ok'} end

local expire_at = latest_expiry(0, now_ms())
if won and s.exists then
  raise(s.counter, activate({}), expire_at)
elseif won then
  write(activate({}), expire_at)
elseif not answered and needs_entry(expire_at) then
  return ask_register(expire_at)
end
return {'ok'}
