-- Deletes a conversation, and voids earlier writes for ARGV[6] milliseconds.
-- Removals come first, so that a full Redis runs the script.
redis.call('UNLINK', links, messages, notes)
redis.call('ZREM', conversations, conversation)
reindex()
if not void then
  redis.call('HSET', deleted, writer, ARGV[4])
  redis.call('PEXPIRE', deleted, ARGV[6])
end
return 1
