-- Empties the outbox of each partition that is still at the revision ARGV[1], whose messages Kafka has confirmed.
-- A partition that was saved since then keeps its outbox, which may hold newer messages as well.
for n, key in ipairs(KEYS) do
    if redis.call('HGET', key, 'rv') == ARGV[1] then redis.call('HDEL', key, 'ob') end
end
