-- Writes every hash, or none if any has changed since it was loaded. Returns 1 or 0.
-- ARGV: the new revision; for each key, "EXPIRY REPLACES FIELD-NAMES LOADED-REVISION"; then every field's value.
-- The four parts share one argument because the Python client is slower to send one than Lua is to split it.
-- A full Redis refuses only a script's first write, so a save is never cut in half.
local writes = {}
for n, key in ipairs(KEYS) do
    writes[n] = {string.match(ARGV[n + 1], '^(%d+) (%d) (%S+) (.*)$')}
    if (redis.call('HGET', key, 'rv') or '') ~= writes[n][4] then return 0 end
end
local at = #KEYS + 1
for n, key in ipairs(KEYS) do
    local expiry, replaces, names = unpack(writes[n])
    local fields = {'rv', ARGV[1]}
    for name in string.gmatch(names, '..') do
        at = at + 1
        table.insert(fields, name)
        table.insert(fields, ARGV[at])
    end
    if replaces == '1' then redis.call('DEL', key) end
    redis.call('HSET', key, unpack(fields))
    if expiry ~= '0' then redis.call('PEXPIREAT', key, expiry) end
end
return 1
