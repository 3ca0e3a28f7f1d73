"""What a person sees: progress and notes on standard error, alerts on standard output."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from threading import Event, Thread

from rich.cells import cell_len
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeElapsedColumn, TimeRemainingColumn
from rich.text import Text

from moodstream.plain_text import printable
from streams.codec import encode
from streams.records import Alert

_BARS = "▁▂▃▄▅▆▇█"
_SHOWN_MOODS = 16
_COLUMNS = {
    "time (UTC)": 16,
    "subject": 18,
    "condition": 10,
    "kind": 16,
    "seen": 5,
    "prob.": 5,
    "acuity": 6,
    "moods": 0,
}
_bars: list[Progress] = []


def sparkline(moods: Iterable[float]) -> str:
    """On a fixed scale from 0 to 1, so that two lines can be compared."""
    return "".join(_BARS[int(min(mood, 0.999) * len(_BARS)) if mood > 0 else 0] for mood in moods)


def alert_kind(alert: Alert) -> str:
    """Such as "alert" or "urgent follow-up"."""
    return ("urgent " if alert.urgency == "urgent" else "") + ("follow-up" if alert.follows else "alert")


def note(message: str) -> None:
    """One line on standard error, above any progress bar."""
    _errors().out(printable(message), highlight=False)


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Yields `advance(count)`. Bars nest, vanish when done, and are drawn only on a terminal."""
    with _bar(description, total) as (bars, task):
        yield partial(bars.advance, task)


@contextmanager
def watch(state: Callable[[], tuple[str, int, int | None]]) -> Iterator[None]:
    """A bar that asks for its description, count and total, so that the work pays nothing for it."""
    done = Event()

    def follow(bars: Progress, task: TaskID) -> None:
        shown = ""
        while not done.wait(0.2):
            description, count, total = state()
            if description != shown:
                bars.reset(task, description=(shown := description))
            bars.update(task, completed=count, total=total, visible=count > 0 and count != total)

    with _bar("", None) as (bars, task):
        bars.update(task, visible=False)
        thread = Thread(target=follow, args=(bars, task), daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()


def print_alerts(alerts: Iterable[Alert], as_json: bool = False) -> int:
    """Print each alert as it comes, as JSON Lines or as a row of a table. Returns how many there were."""
    count = 0
    for count, alert in enumerate(alerts, 1):
        if as_json:
            _print(Text(_escaped_json(alert)))
            continue
        if count == 1:
            _print(_row(_COLUMNS, "bold"))
        cells = (
            f"{alert.time:%Y-%m-%d %H:%M}",
            printable(alert.subject),
            printable(alert.condition),
            alert_kind(alert),
            f"{alert.writings_seen:>4}",
            f"{alert.probability:5.2f}",
            f"{alert.acuity:6.2f}",
            sparkline(alert.moods[-_SHOWN_MOODS:]),
        )
        _print(_row(cells))
    return count


def _escaped_json(alert: Alert) -> str:
    line = encode(alert).decode()
    # JSON lets C1 controls and direction marks through, and terminals obey them.
    return line if line.isprintable() else json.dumps(json.loads(line), separators=(",", ":"))


def _row(cells: Iterable[str], style: str = "") -> Text:
    padded = (cell + " " * (width - cell_len(cell)) for cell, width in zip(cells, _COLUMNS.values(), strict=True))
    return Text("  ".join(padded), style=style)


def _print(line: Text) -> None:
    if sys.stdout.isatty() and _errors().is_terminal:
        # Both streams share the screen, and only the bars' own console can write above them.
        (_errors() if _bars else Console()).print(line, soft_wrap=True)
    else:
        print(line.plain, flush=True)


@contextmanager
def _bar(description: str, total: int | None) -> Iterator[tuple[Progress, TaskID]]:
    outermost = not _bars
    if outermost:
        _bars.append(_new_bars())
        _bars[0].start()
    bars = _bars[0]
    task = bars.add_task(printable(description), total=total)
    try:
        yield bars, task
    finally:
        bars.remove_task(task)
        if outermost and not _bars.pop().disable:
            bars.stop()


def _new_bars() -> Progress:
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.completed:,.0f}"),
        TimeElapsedColumn(),
        TimeRemainingColumn(),
        console=_errors(),
        transient=True,
        refresh_per_second=4,
        redirect_stdout=False,
        disable=not _errors().is_terminal,
    )


@cache
def _errors() -> Console:
    return Console(stderr=True)
