-- The start of every script that changes a conversation.
local links, messages, notes, steps, deleted, conversations, tenants = unpack(KEYS)
local tenant, conversation, writer = ARGV[1], ARGV[2], ARGV[3]
local ticket, retention, age = tonumber(ARGV[4]), tonumber(ARGV[5]), tonumber(ARGV[6])

local clock = redis.call('TIME')
local microseconds = clock[1] * 1000000 + clock[2]
local now = math.floor(microseconds / 1000)
local expiry = retention == 0 and 'inf' or string.format('%.0f', now + retention)

-- A write is void if its conversation was deleted after its request started. The
-- request's age dates that by Redis's own clock, late by the write's time on the
-- way; within one process, tickets give the exact order.
local mark = redis.call('HMGET', deleted, writer, 'time')
local deletedAt = tonumber(mark[2] or 0)
local void = tonumber(mark[1] or 0) > ticket or deletedAt > microseconds - age and deletedAt <= microseconds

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

-- follow gives a key the expiry of the conversation's history, if it has one.
local function follow(key)
  local left = redis.call('PTTL', links)
  if left == -1 then
    expire(key, 'inf')
  else
    expire(key, left >= 0 and string.format('%.0f', now + left) or expiry)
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
