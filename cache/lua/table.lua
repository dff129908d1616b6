-- This code is put at the start of every script that reads or changes a table.
--
-- `rows` is a Redis hash with one field for each row. The field's name is the row's key
-- with '=' in front, so it cannot clash with the fields 'epoch', 'sequence' and
-- 'floor'. Together, 'epoch' and 'sequence' are the table's version.
--
-- `log` is a sorted set of the fields that were written, scored in the order of
-- writing. It covers the writes whose sequence numbers are above `floor`.
--
-- `names` is the set of the names of the tables in this shard.
local rows, log, names = unpack(KEYS)
local maxRows = 1048576

local state = redis.call('HMGET', rows, 'epoch', 'sequence', 'floor')
local epoch, sequence, floor = state[1] or '0', tonumber(state[2] or 0), tonumber(state[3] or 0)
if redis.call('EXISTS', log) == 0 then
  -- Redis may have evicted the log, so the script assumes that the log covers none of
  -- the writes so far.
  floor = sequence
end

local function decimal(number)
  return string.format('%.0f', number)
end
