-- The start of every script that changes a conversation.
local links, messages, notes, deleted, conversations, tenants = unpack(KEYS)
local tenant, conversation, writer = ARGV[1], ARGV[2], ARGV[3]
local ticket, retention = tonumber(ARGV[4]), tonumber(ARGV[5])

-- A write that began before its own process deleted the conversation is void.
local void = tonumber(redis.call('HGET', deleted, writer) or 0) > ticket

local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local expiry = retention == 0 and 'inf' or string.format('%.0f', now + retention)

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

local function reindex()
  local last = tidy(conversations)
  if last then
    redis.call('ZADD', tenants, last, tenant)
  else
    redis.call('ZREM', tenants, tenant)
  end
  tidy(tenants)
end
