"""How much one request may hold."""

MAX_BODY_BYTES = 5_000_000
MAX_WRITINGS = 10_000
# How many bad writings an answer describes. It counts them all.
MAX_ERRORS = 100
