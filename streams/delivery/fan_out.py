"""Following the alerts once for each receiver, side by side, so that one that is stuck holds up no other."""

from collections.abc import Callable, Generator, Iterator, Sequence
from queue import Queue
from threading import Thread

from streams.errors import StreamError
from streams.records import Alert


def side_by_side(followers: Sequence[Iterator[Alert]], warn: Callable[[str], None]) -> Generator[Alert, None, None]:
    """Runs each in a thread of its own until all have ended, and yields an alert when the first of them has it.

    One that raises `StreamError` is reported at once, and again with each alert that it then misses, while the others
    go on. That raises here, once all have ended.
    """
    news: Queue[tuple[int, Alert | Exception | None]] = Queue()

    def follow(number: int) -> None:
        try:
            for alert in followers[number]:
                news.put((number, alert))
            news.put((number, None))
        except Exception as error:
            news.put((number, error))

    for number in range(len(followers)):
        Thread(target=follow, args=(number,), daemon=True).start()
    running, failures = set(range(len(followers))), list[str]()
    # For each alert that has been yielded, the followers that have yet to come to it.
    awaited: dict[str, set[int]] = {}
    while running:
        number, item = news.get()
        if isinstance(item, Alert):
            if item.id not in awaited:
                awaited[item.id] = set(running)
                for failure in failures:
                    warn(f"a receiver has stopped, and gets no alert until this command is restarted: {failure}")
                yield item
            awaited[item.id].discard(number)
            if awaited[item.id].isdisjoint(running):
                del awaited[item.id]
            continue
        running.remove(number)
        if isinstance(item, StreamError):
            failures.append(str(item))
            if running:
                warn(f"{item}. The other receivers go on")
        elif item is not None:
            raise item
    if failures:
        raise StreamError("; ".join(failures))
