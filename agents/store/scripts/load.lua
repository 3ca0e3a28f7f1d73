-- Reads some fields of many hashes in one round trip.
-- ARGV[n] names the fields wanted of KEYS[n], two letters each. The revision and the head always come first.
local rows = {}
for n, key in ipairs(KEYS) do
    local fields = {'rv', 'hd'}
    for field in string.gmatch(ARGV[n], '..') do fields[#fields + 1] = field end
    rows[n] = redis.call('HMGET', key, unpack(fields))
end
return rows
