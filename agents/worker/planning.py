"""A batch and what Redis holds, merged into the one change to save. Nothing here touches Kafka or Redis."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from agents.detection.detector import Outcome
from agents.detection.state import State, pack, unpack
from agents.settings import Settings
from agents.store.history import History
from agents.store.positions import Letter, Position, position_fields
from agents.store.store import Fields, Tables, Write
from agents.worker import splitting
from agents.worker.batch import Arrival, Batch
from streams.codec import encode
from streams.kafka.control import Erasure
from streams.records import Reject, Score


@dataclass(frozen=True)
class Rules:
    settings: Settings
    topic: str
    erasures: Mapping[str, Erasure]


@dataclass
class Change:
    """`outboxes` holds what earlier batches left unconfirmed, as well as this batch's own records."""

    conditions: tuple[str, ...]
    offsets: dict[int, int]
    outboxes: dict[int, list[Letter]]
    writes: list[Write] = field(default_factory=list)
    scored: list[tuple[Sequence[Arrival], Outcome]] = field(default_factory=list)
    rejects: list[Reject] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)


def has_hole(batch: Batch, positions: Mapping[int, Position]) -> bool:
    """Whether Redis is behind the batch's start, which it can be only by losing data."""
    return any(positions[partition].offset < span.start for partition, span in batch.fetch.spans.items())


def merge(
    batch: Batch, positions: Mapping[int, Position], subjects: Mapping[str, Fields], rules: Rules, tables: Tables
) -> Change:
    change = Change(
        batch.detector.conditions,
        {partition: max(span.stop, positions[partition].offset) for partition, span in batch.fetch.spans.items()},
        {partition: list(position.outbox) for partition, position in positions.items()},
    )
    histories = {digest: History(fields, rules.erasures.get(digest)) for digest, fields in subjects.items()}
    new = list(_admit(batch, positions, histories, rules, change.skipped))
    touched = {one.writing.subject: one.digest for one in new}
    states = {subject: unpack(state) for subject, key in touched.items() if (state := histories[key].head.state)}

    if failures := _advance(batch, new, states, rules.settings, change):
        # Again from the start, so that a rejected writing leaves no trace and can be sent once more.
        batch.refuse(failures)
        return merge(batch, positions, subjects, rules, tables)
    for arrivals, outcome in change.scored:
        _record(batch, arrivals, outcome, histories, change.outboxes)
        if rules.settings.scores:
            _post_scores(batch, arrivals, outcome, change.outboxes)
    for refusal in batch.refusals:
        if refusal.offset >= positions[refusal.partition].offset:
            change.rejects.append(refusal.reject)
            change.outboxes[refusal.partition].append(Letter("rejects", None, encode(refusal.reject)))

    for partition, offset in change.offsets.items():
        position, outbox = positions[partition], change.outboxes[partition]
        if outbox or (position.topic, position.offset) != (rules.topic, offset):
            fields = position_fields(rules.topic, offset, outbox)
            change.writes.append(Write(tables.partition_key(partition), position.revision, fields))
    expiry_ms = rules.settings.expiry_ms
    for subject, key in touched.items():
        history = histories[key]
        fields, expires_ms = history.close(pack(states[subject])), history.head.arrived_ms + expiry_ms
        change.writes.append(Write(tables.subject_key(key), history.revision, fields, expires_ms, history.replaces))
    return change


def _admit(
    batch: Batch,
    positions: Mapping[int, Position],
    histories: Mapping[str, History],
    rules: Rules,
    skipped: Counter[str],
) -> Iterator[Arrival]:
    """The writings that have yet to be counted."""
    expired_ms = time.time() * 1000 - rules.settings.expiry_ms
    for one in batch.arrivals:
        if one.offset < positions[one.partition].offset:
            continue
        history = histories[one.digest]
        head = history.head
        if head.erasure and head.erasure.covers(rules.topic, one.partition, one.offset):
            skipped["erased"] += 1
        elif one.arrived_ms < expired_ms:
            skipped["expired"] += 1
        elif reason := history.admit(one.hashed_id, one.seconds):
            skipped[reason] += 1
        else:
            head.arrived_ms = max(head.arrived_ms, one.arrived_ms)
            yield one


def _advance(
    batch: Batch, new: Sequence[Arrival], states: dict[str, State], settings: Settings, change: Change
) -> list[tuple[Arrival, str]]:
    after = settings.alerts_after

    def work(part: Sequence[Arrival]) -> None:
        writings = [one.writing for one in part]
        muted = [bool(writing.time and writing.time < after) for writing in writings] if after else None
        outcome = batch.detector.advance(states, writings, [one.encoding for one in part], muted)
        states.update(outcome.states)
        change.scored.append((part, outcome))

    return splitting.attempt(work, new, batch.detector)


def _record(
    batch: Batch,
    arrivals: Sequence[Arrival],
    outcome: Outcome,
    histories: Mapping[str, History],
    outboxes: Mapping[int, list[Letter]],
) -> None:
    model, conditions = batch.detector.bundle.label, batch.detector.conditions
    rows = np.empty(len(arrivals), [("seconds", "<u4"), ("moods", "<f4", (len(conditions),))])
    rows["seconds"], rows["moods"] = [one.seconds for one in arrivals], outcome.moods
    for one, seen, row in zip(arrivals, outcome.seen.tolist(), rows.view(f"V{rows.itemsize}").tolist(), strict=True):
        histories[one.digest].extend(seen, model, conditions, row)
    if outcome.alerts:
        causes = {(one.writing.subject, one.writing.id): one for one in arrivals}
        for alert in outcome.alerts:
            cause, value = causes[alert.subject, alert.writing_id], encode(alert)
            histories[cause.digest].note_alert(value)
            outboxes[cause.partition].append(Letter("alerts", alert.subject.encode(), value))


def _post_scores(
    batch: Batch, arrivals: Sequence[Arrival], outcome: Outcome, outboxes: Mapping[int, list[Letter]]
) -> None:
    numbers = (outcome.seen.tolist(), outcome.moods.round(4).tolist(), outcome.probabilities.round(4).tolist())
    for one, seen, moods, probabilities in zip(arrivals, *numbers, strict=True):
        writing = one.writing
        assert writing.time is not None
        for condition, mood, probability in zip(batch.detector.conditions, moods, probabilities, strict=True):
            score = Score(
                subject=writing.subject,
                condition=condition,
                time=writing.time,
                writing_id=writing.id,
                writings_seen=seen,
                mood=mood,
                probability=probability,
                model=batch.detector.bundle.label,
            )
            outboxes[one.partition].append(Letter("scores", writing.subject.encode(), encode(score)))
