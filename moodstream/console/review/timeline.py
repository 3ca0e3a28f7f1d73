"""A subject's moods as lines to draw, from Redis or, where that has none, from the case's own alerts."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from agents.admin import subjects
from agents.errors import WorkerError
from agents.store.store import open_store
from moodstream.console.config import Config
from streams.records import Alert

WIDTH, HEIGHT = 1000, 100
_MOST_POINTS = 200


@dataclass(frozen=True)
class Line:
    """One condition. Points run from 0 to `WIDTH`, and from a mood of 1 at the top to 0 at `HEIGHT`."""

    condition: str
    points: list[tuple[float, float]]
    alerts: list[tuple[float, float]]
    latest: float
    highest: float


@dataclass(frozen=True)
class Timeline:
    """`start` is None for one made from alerts, which hold only the last few moods before each."""

    lines: list[Line]
    writings: int
    start: datetime | None
    end: datetime


def read_stored(config: Config, subject: str, patience: float) -> subjects.Subject | None:
    """What Redis holds, or None if it holds nothing. Raises `WorkerError` if it fails or takes too many seconds."""

    async def read() -> subjects.Subject | None:
        async with asyncio.timeout(patience), open_store(config.redis_url, config.kafka.prefix) as store:
            try:
                return await subjects.read(store, subject)
            except WorkerError:
                return None

    try:
        return asyncio.run(read())
    except TimeoutError:
        raise WorkerError("Redis did not answer in time") from None


def read_timeline(config: Config, alerts: Sequence[Alert]) -> Timeline:
    """`alerts` are all of one case, oldest first. The words must not wait long for Redis, nor fail with it."""
    try:
        stored = read_stored(config, alerts[-1].subject, patience=1)
    except WorkerError:
        stored = None
    series = stored.series[-_MOST_POINTS:] if stored else []
    moods: dict[str, dict[int, float]] = {alert.condition: {} for alert in alerts}
    for point in series:
        for condition, mood in point.moods.items():
            moods.setdefault(condition, {})[point.writings_seen] = mood
    if not series:
        for alert in alerts:
            moods[alert.condition] |= dict(enumerate(alert.moods, alert.writings_seen - len(alert.moods) + 1))
    numbers = [seen for by_writing in moods.values() for seen in by_writing] or [0]
    first, last = min(numbers), max(numbers)

    def point_at(seen: int, mood: float) -> tuple[float, float]:
        across = (seen - first) / (last - first) if last > first else 0.5
        return round(across * WIDTH, 1), round((1 - min(max(mood, 0), 1)) * HEIGHT, 1)

    lines = []
    for condition, by_writing in moods.items():
        if by_writing:
            raised = {alert.writings_seen for alert in alerts if alert.condition == condition} & by_writing.keys()
            points = [point_at(seen, by_writing[seen]) for seen in sorted(by_writing)]
            marks = [point_at(seen, by_writing[seen]) for seen in sorted(raised)]
            lines.append(Line(condition, points, marks, by_writing[max(by_writing)], max(by_writing.values())))
    start, end = (series[0].time, series[-1].time) if series else (None, alerts[-1].time)
    return Timeline(lines, last - first + 1, start, end)
