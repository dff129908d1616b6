-- Stores a step and its pieces, or returns 0 if its history or parent is missing.
local history, parent, id, link, name, record = unpack(ARGV, 7, 12)
if void then
  return 1
end
if redis.call('HEXISTS', links, history) == 0 or redis.call('EXISTS', messages) == 0 or
    parent ~= '' and redis.call('HEXISTS', steps, parent) == 0 then
  return 0
end
redis.call('HSET', steps, name, record)
-- Replacing a link by one with a parent could close a loop.
redis.call(parent == '' and 'HSET' or 'HSETNX', steps, id, link)
for i = 13, #ARGV, 2 do
  redis.call('HSET', messages, ARGV[i], ARGV[i + 1])
end
follow(steps)
return 1
