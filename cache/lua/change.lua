-- This script writes one change to a conversation, and runs after conversation.lua. It
-- returns 0, and writes nothing, if a part that the change needs is missing.
--
-- If the change saves a history, ARGV[7] is the encoded head (see backend.go) and
-- ARGV[8] is the number of messages. Otherwise ARGV[7] is empty.
--
-- Four arguments follow for each part: a Redis command, a kind, a key and a value.
-- KEYS[kind] is the Redis hash that holds the part. The first parts are those that must
-- be in the store already, and their command is HEXISTS. The remaining parts are
-- written or deleted.
local head, length = ARGV[7], tonumber(ARGV[8])
if void then
  return 1
end

-- Redis may evict the hash of links and keep the hash of messages, or the reverse. A
-- history can be read only if both hashes exist.
local intact = redis.call('EXISTS', links, messages) == 2
local first = 9
while ARGV[first] == 'HEXISTS' do
  if not intact or redis.call('HEXISTS', KEYS[tonumber(ARGV[first + 1])], ARGV[first + 2]) == 0 then
    return 0
  end
  first = first + 4
end

if head ~= '' then
  redis.call('ZADD', conversations, expiry, conversation)
  if not intact then
    -- The steps are deleted too, because their lists of pieces refer to the lost
    -- messages.
    if redis.call('UNLINK', links, messages) > 0 then
      redis.call('UNLINK', steps)
    end
    -- Redis has no empty hashes. This dummy field makes the hash exist even if the
    -- history has no messages.
    redis.call('HSET', messages, '', '')
  end
end
for i = first, #ARGV, 4 do
  local command, hash = ARGV[i], KEYS[tonumber(ARGV[i + 1])]
  if command == 'HDEL' then
    redis.call(command, hash, ARGV[i + 2])
  else
    redis.call(command, hash, ARGV[i + 2], ARGV[i + 3])
  end
end
if head == '' then
  follow(notes, steps)
  -- A conversation that has steps but no history is added to the index too, because the
  -- deletion of an end user finds conversations through that index.
  if not intact and redis.call('EXISTS', steps) == 1 then
    redis.call('ZADD', conversations, expiry, conversation)
    tidy(conversations)
  end
  return 1
end

-- The new history becomes the latest one ("wins") if its request started no earlier
-- than the request of the stored latest history. If one process served both requests,
-- their tickets are compared. Otherwise their start times are compared.
--
-- A winnow process may have a wrong clock, so the new history also wins in two other
-- cases when start times are compared.
--
-- First, the new history wins if the stored request's start is in the future.
--
-- The second case is for a process whose clock is slow. Such a process makes `started`
-- too early, so the new request may seem older than the stored request. The script
-- therefore estimates the new request's start again, as Redis's time minus the
-- request's age. If that estimate is no earlier than the stored request's start, and
-- the new history has more messages than the stored history, the new history wins.
local latest = redis.call('HMGET', links, 'writer', 'ticket', 'started', 'length')
local latestStart = tonumber(latest[3] or 0)
local wins = latestStart <= started or latestStart > microseconds or
  latestStart <= microseconds - tonumber(age) and tonumber(latest[4]) < length
if latest[1] == writer then
  wins = tonumber(latest[2]) <= ticket
end
if wins then
  redis.call('HSET', links, 'head', head, 'writer', writer, 'ticket', ARGV[4],
    'started', string.format('%.0f', started), 'length', length)
end

reindex()
expire(links, expiry)
expire(messages, expiry)
expire(notes, expiry)
expire(steps, expiry)
return 1
