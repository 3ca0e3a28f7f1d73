"""Keeping some of the server's threads for reviewers, however long Kafka keeps the intake's requests waiting."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import BoundedSemaphore

from streams.errors import StreamError

# Of the server's 16 threads.
MOST_SENDING = 12
_PATIENCE_SECONDS = 2


class Slots:
    """A request waits briefly for a slot. Once one has waited in vain, the next fail at once until a slot is free."""

    def __init__(self) -> None:
        self._free, self._stuck = BoundedSemaphore(MOST_SENDING), False

    @contextmanager
    def one(self) -> Iterator[None]:
        """Raises `StreamError` if none comes free."""
        taken = self._free.acquire(timeout=0 if self._stuck else _PATIENCE_SECONDS)
        self._stuck = not taken
        if not taken:
            raise StreamError(f"{MOST_SENDING} earlier requests are still waiting for Kafka")
        try:
            yield
        finally:
            self._free.release()
