-- Deletes each subject, unless it has had this erasure or a later one already, and leaves a tombstone.
-- ARGV: the new revision; the shard's note of finished erasures, as it was read and as it is to be; then for each
-- subject the erasure's time, the tombstone's head, and when that expires.
-- If there is a new note, its key comes last, and nothing is done if the note has changed since it was read.
local subjects = (#ARGV - 3) / 3
local note = KEYS[subjects + 1]
if note and (redis.call('GET', note) or '') ~= ARGV[2] then return end
for n = 1, subjects do
    local key, time = KEYS[n], ARGV[3 * n + 1]
    if tonumber(redis.call('HGET', key, 'er') or 0) < tonumber(time) then
        redis.call('DEL', key)
        redis.call('HSET', key, 'rv', ARGV[1], 'er', time, 'hd', ARGV[3 * n + 2])
        redis.call('PEXPIREAT', key, ARGV[3 * n + 3])
    end
end
if note then redis.call('SET', note, ARGV[3]) end
