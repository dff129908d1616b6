-- This script writes rows to a table, and runs after table.lua. It returns the new
-- version, or an empty list if the table is not at the version that the caller expects.
--
-- ARGV[6] is '1' if the caller marked the write with store.ForDeletion. Such a write
-- must succeed even when Redis is full.
--
-- Two arguments follow for each row. The first is the row's field. The second is the
-- row's value with '=' in front, or is empty if the row is to be deleted.
local name, newEpoch, wantEpoch, wantSequence, slack = ARGV[1], ARGV[2], ARGV[3], ARGV[4], tonumber(ARGV[5])
if wantEpoch ~= '' and (wantEpoch ~= epoch or tonumber(wantSequence) ~= sequence) then
  return {}
end
local onlyDeletes = #ARGV > 6
for i = 8, #ARGV, 2 do
  onlyDeletes = onlyDeletes and ARGV[i] == ''
end
if onlyDeletes or ARGV[6] == '1' then
  -- A full Redis lets a script run if the script's first write removes data. The
  -- table's name is removed here only for that reason, and is added back just below.
  redis.call('SREM', names, name)
end
redis.call('SADD', names, name)
if epoch == '0' then
  epoch = newEpoch
  redis.call('UNLINK', log)
elseif redis.call('ZCARD', log) > 2 * redis.call('HLEN', rows) + slack then
  floor = sequence
  redis.call('UNLINK', log)
end
sequence = sequence + 1
redis.call('HSET', rows, 'epoch', epoch, 'sequence', decimal(sequence), 'floor', decimal(floor))
-- This dummy member makes the log exist even after a write of no rows. So a missing log
-- always means that Redis evicted it.
redis.call('ZADD', log, 0, '')
for i = 7, #ARGV, 2 do
  local order = decimal(sequence * maxRows + (i - 7) / 2)
  if ARGV[i + 1] == '' then
    redis.call('HDEL', rows, ARGV[i])
  else
    redis.call('HSET', rows, ARGV[i], order .. ARGV[i + 1])
  end
  redis.call('ZADD', log, order, ARGV[i])
end
return {epoch, decimal(sequence)}
