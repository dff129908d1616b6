-- Adds to counters: for each key, a field and an amount.
local keep = ARGV[1]
for i, set in ipairs(KEYS) do
  redis.call('HINCRBY', set, ARGV[2 * i], ARGV[2 * i + 1])
  if set ~= KEYS[i + 1] then
    if keep == '0' then
      redis.call('PERSIST', set)
    else
      redis.call('PEXPIRE', set, keep)
    end
  end
end
return 1
