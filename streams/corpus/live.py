"""JSON Lines that are still being written: standard input, or a pipe."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from queue import Empty, Queue
from secrets import token_hex
from threading import Thread

from msgspec.structs import replace

from streams.corpus.files import File
from streams.corpus.readers.reading import Reading
from streams.corpus.readers.records.json_text import read_json_lines
from streams.errors import StreamError
from streams.records import Writing, writing_id


def is_live(path: Path) -> bool:
    return str(path) == "-" or path.is_fifo() or path.is_char_device()


def read_live(path: Path, reading: Reading) -> Iterator[Writing]:
    piped = str(path) != "-"
    # A file object of our own: Python aborts at exit if another thread is still reading sys.stdin.
    file = File(
        PurePosixPath("stdin"),
        str(path) if piped else "standard input",
        lambda: path.open("rb") if piped else open(0, "rb", closefd=False),  # noqa: SIM115
        limit=0,
    )
    tally, subjects, run = reading.tally, set(), token_hex(16)
    for writing in read_json_lines(file, reading, live=True):
        if not writing.id:
            # Nothing shows that the same words in another run are the same writing, so they get another id.
            place = f"{run}:{writing.place}"
            writing = replace(writing, id=writing_id(writing.subject, writing.title, writing.text, None, place))
        subjects.add(writing.subject)
        tally.subjects, tally.writings = len(subjects), tally.writings + 1
        tally.untimed += writing.time is None
        yield writing
    if tally.skipped["broken"] and not subjects:
        raise StreamError(f"{file.shown} held no writing that could be read: it must be JSON Lines")


def as_they_arrive(writings: Iterator[Writing], size: int) -> Iterator[list[Writing]]:
    """Batches of up to `size`. Each waits for one writing, and takes whichever others have arrived by then."""
    queue: Queue[Writing | Exception] = Queue(size)

    def fill() -> None:
        try:
            for writing in writings:
                queue.put(writing)
            queue.put(StopIteration())
        except Exception as error:
            queue.put(error)

    Thread(target=fill, daemon=True).start()
    while True:
        arrived = [queue.get()]
        with suppress(Empty):
            while len(arrived) < size:
                arrived.append(queue.get_nowait())
        if batch := [item for item in arrived if isinstance(item, Writing)]:
            yield batch
        if isinstance(end := arrived[-1], StopIteration):
            return
        if isinstance(end, Exception):
            raise end
