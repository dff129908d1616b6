-- The start of every script that reads or changes a table. The hash of rows also
-- holds the version; a row's field is '=' and its key. The log, a sorted set of
-- keys scored by order, covers the writes after the floor.
local rows, log, names = unpack(KEYS)
local maxRows = 1048576

local state = redis.call('HMGET', rows, 'epoch', 'sequence', 'floor')
local epoch, sequence, floor = state[1] or '0', tonumber(state[2] or 0), tonumber(state[3] or 0)
if redis.call('EXISTS', log) == 0 then
  floor = sequence -- it may have been evicted
end

local function decimal(number)
  return string.format('%.0f', number)
end
