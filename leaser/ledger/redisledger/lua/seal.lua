-- ARGV holds each seal's counter, serial, expiry, fingerprint and key.

local fault = unfit()
if fault then return {fault} end

for i = 1, #ARGV, 5 do
  local counter, up_to = ARGV[i], tonumber(ARGV[i + 1])
  raise(counter, read_mark(counter), {highest = up_to, closed = up_to, expiry = tonumber(ARGV[i + 2]), fingerprint = ARGV[i + 3], key = ARGV[i + 4]})
end
return {'ok'}
