-- Sets notes: each is a name, then '=' and the value, or an empty string to delete
-- it. Notes expire with the history.
if void then
  return 1
end
for i = 7, #ARGV, 2 do
  if ARGV[i + 1] == '' then
    redis.call('HDEL', notes, ARGV[i])
  else
    redis.call('HSET', notes, ARGV[i], string.sub(ARGV[i + 1], 2))
  end
end
follow(notes)
return 1
