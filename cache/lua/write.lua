-- Writes rows, and returns the new version, or nothing on a conflict. Each row is
-- a field, then '=' and the value, or an empty string to delete it. ARGV[6] says
-- whether the write is a step of a deletion.
local name, newEpoch, wantEpoch, wantSequence, slack = ARGV[1], ARGV[2], ARGV[3], ARGV[4], tonumber(ARGV[5])
if wantEpoch ~= '' and (wantEpoch ~= epoch or tonumber(wantSequence) ~= sequence) then
  return {}
end
local onlyDeletes = #ARGV > 6
for i = 8, #ARGV, 2 do
  onlyDeletes = onlyDeletes and ARGV[i] == ''
end
if onlyDeletes or ARGV[6] == '1' then
  redis.call('SREM', names, name) -- a full Redis runs a script that begins by removing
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
redis.call('ZADD', log, 0, '') -- so that only eviction leaves a table with no log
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
