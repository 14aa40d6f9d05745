-- Replies: status, counter, top, limit, expiry, why it is refused, a sign that no lease has met yet.

local s, fault = read()
if not s then return {'bad', fault} end
if not s.exists and not s.guarded then return {'missing'} end
return {'ok', int(s.counter), int(s.top), int(s.limit), int(latest_expiry(0, now_ms())), s.refused or '', sign_of_loss(s, 0) or ''}
