-- Deletes a conversation, and voids earlier writes for ARGV[7] milliseconds.
-- Removals come first, so that a full Redis runs the script.
redis.call('UNLINK', links, messages, notes, steps)
redis.call('ZREM', conversations, conversation)
reindex()
if tonumber(redis.call('HGET', deleted, writer) or 0) < ticket then
  redis.call('HSET', deleted, writer, ARGV[4])
end
redis.call('HSET', deleted, 'time', string.format('%.0f', microseconds))
redis.call('PEXPIRE', deleted, ARGV[7])
return 1
