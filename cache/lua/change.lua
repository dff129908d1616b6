-- Writes a conversation's parts, or returns 0 if one that they need is missing.
-- ARGV[7] is the head of a new history, or empty, and ARGV[8] is that history's
-- length. Each part is then a command, a kind, a key and a value. The kind is
-- the place of its hash in KEYS. The needs come first, with the command HEXISTS.
local head, length = ARGV[7], tonumber(ARGV[8])
if void then
  return 1
end

-- Redis may evict either key alone, and neither is any use without the other.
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
    -- The lists of steps' pieces go with the messages that they name.
    if redis.call('UNLINK', links, messages) > 0 then
      redis.call('UNLINK', steps)
    end
    -- The empty field keeps the key in being for a history with no messages.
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
  -- Deleting an end user must find steps that have no history, too.
  if not intact and redis.call('EXISTS', steps) == 1 then
    redis.call('ZADD', conversations, expiry, conversation)
    tidy(conversations)
  end
  return 1
end

-- Tickets order one process's requests, and starts order those of several. A
-- replica whose clock lags dates its start too early, so a history that has
-- grown also wins if Redis's own clock says that its request is the later one.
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
