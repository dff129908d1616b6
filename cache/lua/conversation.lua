-- This code is put at the start of every script that changes a conversation. The
-- function onConversation in redis_archive.go supplies KEYS and ARGV[1] to ARGV[6]. The
-- "writer" is the winnow process that runs the script. A "ticket" is a request's start
-- on that process's monotonic clock.
local links, messages, notes, steps, deleted, conversations, tenants, userDeleted = unpack(KEYS)
local tenant, conversation, writer = ARGV[1], ARGV[2], ARGV[3]
local ticket, retention = tonumber(ARGV[4]), tonumber(ARGV[5])
local age, writersStart = string.match(ARGV[6], '(%S+) (%S+)')

local clock = redis.call('TIME')
local microseconds = clock[1] * 1000000 + clock[2]
local now = math.floor(microseconds / 1000)
local expiry = retention == 0 and 'inf' or string.format('%.0f', now + retention)

-- There are two estimates of when the request started. The first is Redis's time minus
-- the request's age, which is how long the request had been running when winnow sent
-- this write. That estimate is a little late, because the age leaves out the write's
-- journey to Redis. The second estimate is the start time that the writer read from its
-- own clock.
--
-- The earlier estimate is used. But if the writer's estimate is over a minute earlier,
-- the writer's clock must be wrong, and the estimate from Redis's time is used.
local started = microseconds - tonumber(age)
if started - tonumber(writersStart) < 60e6 then
  started = math.min(started, tonumber(writersStart))
end

-- markedSinceStart reports whether the given Redis key records a deletion that came
-- after this request started. The key holds the time of the last deletion, and the
-- ticket of each process's last deletion. Tickets give the exact order within one
-- process.
local function markedSinceStart(key)
  local mark = redis.call('HMGET', key, writer, 'time')
  local markedAt = tonumber(mark[2] or 0)
  return tonumber(mark[1] or 0) > ticket or markedAt > started and markedAt <= microseconds
end

-- A write is void, and stores nothing, if its conversation or its end user was deleted
-- after the request started.
local void = markedSinceStart(deleted) or markedSinceStart(userDeleted)

local function expire(key, at)
  if at == 'inf' then
    redis.call('PERSIST', key)
  else
    redis.call('PEXPIREAT', key, at)
  end
end

-- An index is a sorted set that lists either a tenant's conversations or the tenants.
-- Each member's score is the time at which that member expires. tidy removes the
-- expired members, and makes the index expire with its longest-lived member. It returns
-- that member's score, or nil if the index is empty.
local function tidy(index)
  redis.call('ZREMRANGEBYSCORE', index, '-inf', string.format('(%.0f', now))
  local last = redis.call('ZRANGE', index, -1, -1, 'WITHSCORES')[2]
  if last then
    expire(index, last == 'inf' and last or string.format('%.0f', last))
  end
  return last
end

-- The function "follow" makes the given keys expire together with the conversation's
-- history. If there is no history, the keys get a full retention period.
local function follow(...)
  local left = redis.call('PTTL', links)
  for _, key in ipairs({...}) do
    expire(key, left == -1 and 'inf' or left >= 0 and string.format('%.0f', now + left) or expiry)
  end
end

local function reindex()
  local last = tidy(conversations)
  if last then
    redis.call('ZADD', tenants, last, tenant)
  else
    redis.call('ZREM', tenants, tenant)
  end
  tidy(tenants)
end
