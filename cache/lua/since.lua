-- This script returns a table's changes since the version in ARGV. It runs after
-- table.lua. The reply begins with the table's epoch and sequence number.
--
-- If the log covers all those changes, the word 'changes' follows, and then the field
-- and the value of each changed row. A deleted row's value is empty. If the log does
-- not cover them, the word 'whole' follows, and the caller must read the whole table.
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
