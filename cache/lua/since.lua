-- Returns the version, and then 'whole' if the log will not do; or else 'changes',
-- and fields and values in turn. A deleted row's value is empty.
local afterEpoch, after = ARGV[1], tonumber(ARGV[2])
if epoch == '0' or afterEpoch ~= epoch or after < floor or after > sequence then
  return {epoch, decimal(sequence), 'whole'}
end
local reply = {epoch, decimal(sequence), 'changes'}
for _, field in ipairs(redis.call('ZRANGEBYSCORE', log, decimal((after + 1) * maxRows), 'inf')) do
  reply[#reply + 1] = field
  reply[#reply + 1] = redis.call('HGET', rows, field) or ''
end
return reply
