"""One subject, as a reviewer or operator handles it: read it, end its cool-down, or erase it."""

from datetime import UTC, datetime

from msgspec import Struct

from agents.detection import state as states
from agents.detection.cases import COOL_DOWN
from agents.errors import WorkerError
from agents.store.history import History
from agents.store.series import Point
from agents.store.store import Store
from streams.kafka.connection import Kafka
from streams.kafka.control import subject_digest
from streams.kafka.erasures import announce_erasure
from streams.records import Alert


class Held(Struct, frozen=True):
    """The firings that the hourly limit kept from going out as follow-ups, and the latest one's writing time."""

    count: int
    last: datetime


class Subject(Struct, frozen=True):
    subject: str
    writings_seen: int
    expires: datetime
    # For each condition in a cool-down, the writing time at which that ends. Until then its alerts are follow-ups.
    quiet_until: dict[str, datetime]
    series: list[Point]
    alerts: list[Alert]
    held: dict[str, Held]  # by condition
    deleted: list[str]  # the ids, among its alerts' evidence, of writings that the platform has since deleted


async def read(store: Store, subject: str) -> Subject:
    """Raises `WorkerError` if Redis holds no such subject."""
    history, expires_ms = await _load(store, subject)
    state, series, alerts = _state(store, subject, history), history.series(), history.alerts()
    ends = {name: _time(max(case.opened for case in cases) + COOL_DOWN) for name, cases in state.cases.items() if cases}
    held = {
        name: Held(sum(case.held for case in cases), _time(max(case.last_held or 0 for case in cases)))
        for name, cases in state.cases.items()
        if any(case.held for case in cases)
    }
    return Subject(
        subject,
        state.seen,
        expires=_time(expires_ms // 1000),
        quiet_until={condition: end for condition, end in ends.items() if end > series[-1].time},
        series=series,
        alerts=alerts,
        held=held,
        deleted=sorted({one.id for alert in alerts for one in alert.evidence if history.is_deleted(one.id)}),
    )


async def rearm(store: Store, subject: str, condition: str | None = None) -> list[str]:
    """The conditions whose cool-down has now ended. A worker that holds the old state will have its save refused."""
    digest = subject_digest(subject)
    while True:
        history, _ = await _load(store, subject)
        state, chunk = _state(store, subject, history), history.head.newest_chunk
        if chunk and condition not in (None, *chunk.conditions, *state.cases):
            raise WorkerError(f"--condition must be one of {', '.join(chunk.conditions)}")
        armed = states.rearm(state, condition)
        if await store.shard_of(digest).save([history.write(digest, armed)]):
            return sorted(name for name, cases in state.cases.items() if cases and not armed.cases[name])


async def forget(store: Store, kafka: Kafka, subject: str) -> bool:
    """Erase all that has reached Kafka so far, counted or not. Returns whether Redis held anything."""
    held = bool((await _load(store, subject))[0].head.state)
    # The control topic first: if this process then dies, the workers finish the job.
    erasure = announce_erasure(kafka, subject)
    await store.shard_of(erasure.digest).erase(erasure)
    return held


async def _load(store: Store, subject: str) -> tuple[History, int]:
    """With when it expires, in Unix milliseconds."""
    digest = subject_digest(subject)
    ((fields, expires_ms),) = await store.shard_of(digest).load_whole([digest])
    return History(dict(fields)), expires_ms


def _state(store: Store, subject: str, history: History) -> states.State:
    if (state := history.state()) is None:
        raise WorkerError(
            f"Redis at {store.address} holds no subject {subject!r} under the prefix {store.prefix}: "
            "it was never seen, has expired or was forgotten"
        )
    return state


def _time(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
