local fault = unfit()
if fault ~= 'uninitialized' then return {fault or 'ok'} end
redis.call('SET', KEYS[1], VERSION)
redis.call('SET', KEYS[7], REVISION)
return {'ok'}
