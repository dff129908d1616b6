-- Sets a note or, given no value, deletes it. Notes expire with the history.
local name, value = ARGV[6], ARGV[7]
if void then
  return 1
end
if value then
  redis.call('HSET', notes, name, value)
else
  redis.call('HDEL', notes, name)
end
local left = redis.call('PTTL', links)
if left == -1 then
  expiry = 'inf'
elseif left >= 0 then
  expiry = string.format('%.0f', now + left)
end
expire(notes, expiry)
return 1
