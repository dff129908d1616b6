-- Stores a link and its messages, or returns 0 if its parent is missing.
local parent, id, link, head = ARGV[7], ARGV[8], ARGV[9], ARGV[10]
if void then
  return 1
end

-- Redis may evict either key alone, and neither is any use without the other.
local intact = redis.call('EXISTS', links, messages) == 2
if parent ~= '' and (not intact or redis.call('HEXISTS', links, parent) == 0) then
  return 0
end
redis.call('ZADD', conversations, expiry, conversation)
if not intact then
  redis.call('UNLINK', links, messages, steps)
end

-- The empty field keeps the key in being for a history with no messages.
redis.call('HSET', messages, '', '')
for i = 11, #ARGV, 2 do
  redis.call('HSET', messages, ARGV[i], ARGV[i + 1])
end
-- Replacing a link by one with a parent could close a loop.
redis.call(parent == '' and 'HSET' or 'HSETNX', links, id, link)

local latest = redis.call('HMGET', links, 'writer', 'ticket')
if latest[1] ~= writer or tonumber(latest[2]) <= ticket then
  redis.call('HSET', links, 'head', head, 'writer', writer, 'ticket', ARGV[4])
end

reindex()
expire(links, expiry)
expire(messages, expiry)
expire(notes, expiry)
expire(steps, expiry)
return 1
