-- This script deletes a conversation, and runs after conversation.lua. Redis remembers
-- the deletion for ARGV[7] milliseconds, so that requests which started earlier cannot
-- write the conversation back. The script removes data before it records the deletion,
-- because a full Redis refuses a script whose first write adds data.
redis.call('UNLINK', links, messages, notes, steps)
redis.call('ZREM', conversations, conversation)
reindex()
if tonumber(redis.call('HGET', deleted, writer) or 0) < ticket then
  redis.call('HSET', deleted, writer, ARGV[4])
end
redis.call('HSET', deleted, 'time', string.format('%.0f', microseconds))
redis.call('PEXPIRE', deleted, ARGV[7])
return 1
