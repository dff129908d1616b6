-- The start of every script that changes a conversation.
local links, messages, notes, steps, deleted, conversations, tenants, userDeleted = unpack(KEYS)
local tenant, conversation, writer = ARGV[1], ARGV[2], ARGV[3]
local ticket, retention = tonumber(ARGV[4]), tonumber(ARGV[5])
local age, writersStart = string.match(ARGV[6], '(%S+) (%S+)')

local clock = redis.call('TIME')
local microseconds = clock[1] * 1000000 + clock[2]
local now = math.floor(microseconds / 1000)
local expiry = retention == 0 and 'inf' or string.format('%.0f', now + retention)

-- The request's age dates its start by Redis's own clock, but too late by the
-- write's time on the way. So the writer's clock counts if it gives an earlier
-- time, unless it is over a minute earlier: then that clock is wrong.
local started = microseconds - tonumber(age)
if started - tonumber(writersStart) < 60e6 then
  started = math.min(started, tonumber(writersStart))
end

-- Within one process, tickets give the exact order.
local function markedSinceStart(key)
  local mark = redis.call('HMGET', key, writer, 'time')
  local markedAt = tonumber(mark[2] or 0)
  return tonumber(mark[1] or 0) > ticket or markedAt > started and markedAt <= microseconds
end

-- A write is void if its conversation or end user was deleted after its request started.
local void = markedSinceStart(deleted) or markedSinceStart(userDeleted)

local function expire(key, at)
  if at == 'inf' then
    redis.call('PERSIST', key)
  else
    redis.call('PEXPIREAT', key, at)
  end
end

-- An index scores its members by their expiry, and lasts as long as the last.
local function tidy(index)
  redis.call('ZREMRANGEBYSCORE', index, '-inf', string.format('(%.0f', now))
  local last = redis.call('ZRANGE', index, -1, -1, 'WITHSCORES')[2]
  if last then
    expire(index, last == 'inf' and last or string.format('%.0f', last))
  end
  return last
end

-- follow gives keys the expiry of the conversation's history, if it has one.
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
