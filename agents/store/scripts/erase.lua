-- Deletes each subject, unless it has had this erasure or a later one already, and leaves a tombstone.
-- ARGV: the new revision; then for each key the erasure's time, the tombstone's head, and when that expires.
for n, key in ipairs(KEYS) do
    local time = ARGV[3 * n - 1]
    if tonumber(redis.call('HGET', key, 'er') or 0) < tonumber(time) then
        redis.call('DEL', key)
        redis.call('HSET', key, 'rv', ARGV[1], 'er', time, 'hd', ARGV[3 * n])
        redis.call('PEXPIREAT', key, ARGV[3 * n + 1])
    end
end
