-- Hands a counter over to the ledger: from now on a process with none is refused. Replies with the highest serial taken.

if not (s.exists or s.guarded) then return {'missing'} end
if guard.refused or not arg.exact and sign_of_loss(0) then return {'in_doubt'} end
-- The ledger is about to close the serials taken so far, so none may be handed back.
local fields = add({'ledger', '1', 'advanced', int(s.counter)}, 'print_unknown', s.print_unknown and s.counter > 0 and '1')
write(fields, latest_expiry(0, now_ms()))
return {'ok', 'value', int(math.max(s.counter, s.last))}
