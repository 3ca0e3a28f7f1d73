"""A batch and what Redis holds, turned into the one change to save. Nothing here touches Kafka or Redis."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from agents.detection.detector import Detector, Outcome
from agents.detection.state import State
from agents.store import format_1
from agents.store.hashes import Fields, Write
from agents.store.history import History, deletion_mark
from agents.store.positions import Message, Position, write_position
from agents.store.series import pack_rows
from agents.worker import splitting
from agents.worker.batch import Arrival, Batch
from streams.codec import encode
from streams.kafka.control import Erasure
from streams.records import Score


@dataclass(frozen=True)
class Rules:
    """What a plan depends on, besides its batch and Redis."""

    topic: str  # the writings topic's identity
    expiry_ms: int
    erasures: Mapping[str, Erasure] = field(default_factory=dict)
    alerts_after: datetime | None = None
    scores: bool = False


@dataclass
class Change:
    """What a batch does to one partition, besides moving its position on."""

    messages: list[Message] = field(default_factory=list)
    repeats: int = 0
    skipped: Counter[str] = field(default_factory=Counter)  # valid writings that were not scored, by reason
    rejected: Counter[str] = field(default_factory=Counter)
    partly_read: Counter[str] = field(default_factory=Counter)


@dataclass
class Plan:
    """The `positions` to save have outboxes with this batch's messages, behind any that are still unconfirmed."""

    changes: defaultdict[int, Change] = field(default_factory=lambda: defaultdict(Change))
    positions: dict[int, Position] = field(default_factory=dict)
    writes: list[Write] = field(default_factory=list)
    scored: list[tuple[Sequence[Arrival], Outcome]] = field(default_factory=list)


def plan_commit(batch: Batch, positions: Mapping[int, Position], subjects: Mapping[str, Fields], rules: Rules) -> Plan:
    """Records before their partition's position were counted by an earlier commit, and are left out.

    A writing that the detector fails on is moved to the batch's `rejected`.
    """
    plan = Plan()
    histories = {digest: History(fields, rules.erasures.get(digest)) for digest, fields in subjects.items()}
    new = list(_admit(batch, positions, histories, rules, plan))
    deletions = [one for one in batch.deletions if one.offset >= positions[one.partition].offset]
    digests = {one.writing.subject: one.digest for one in (*new, *deletions)}
    states = {subject: state for subject, digest in digests.items() if (state := histories[digest].state())}

    if failures := _advance(batch.detector, new, states, rules, plan):
        # Again from the start, so that a rejected writing leaves no trace and can be sent once more.
        for one, cause in failures:
            batch.reject_unscorable(one, cause)
        return plan_commit(batch, positions, subjects, rules)

    for arrivals, outcome in plan.scored:
        _record(batch.detector, arrivals, outcome, histories, plan)
        if rules.scores:
            _queue_scores(batch.detector, arrivals, outcome, plan)
    for one in deletions:
        history = histories[one.digest]
        history.add_fingerprint(deletion_mark(one.writing.id))
        # A notice can come before its subject's first writing, and must then expire by itself.
        history.head.arrived_ms = history.head.arrived_ms or one.arrived_ms
    for record in batch.rejected:
        if record.offset >= positions[record.partition].offset:
            change = plan.changes[record.partition]
            change.rejected[record.reject.reason] += 1
            change.messages.append(Message("rejects", None, encode(record.reject)))

    for partition in batch.spans:
        plan.positions[partition] = moved = _next_position(positions[partition], batch, partition, plan, rules)
        if moved.outbox or moved != positions[partition]:
            plan.writes.append(write_position(partition, moved))
    for subject, digest in digests.items():
        history = histories[digest]
        plan.writes.append(history.write(digest, states.get(subject), history.head.arrived_ms + rules.expiry_ms))
    return plan


def _admit(
    batch: Batch, positions: Mapping[int, Position], histories: Mapping[str, History], rules: Rules, plan: Plan
) -> Iterator[Arrival]:
    """The writings to score. Every other one past its partition's position is counted in the plan, by its reason."""
    arrivals = [one for one in batch.arrivals if one.offset >= positions[one.partition].offset]
    verdicts = _judge_format_1_ids(arrivals, histories, batch.detector)
    expired_ms = time.time() * 1000 - rules.expiry_ms
    for one in arrivals:
        history, verdict = histories[one.digest], verdicts.get((one.partition, one.offset)) if verdicts else None
        head = history.head
        if head.erasure and head.erasure.covers(rules.topic, one.partition, one.offset):
            plan.changes[one.partition].skipped["erased"] += 1
        elif one.arrived_ms < expired_ms:
            plan.changes[one.partition].skipped["expired"] += 1
        elif verdict == "doubtful":
            plan.changes[one.partition].skipped["known_id"] += 1
        elif (
            verdict == "repeat"
            # A subject that survived an eviction has counted this, though it may no longer have the fingerprint.
            or (
                one.offset < positions[one.partition].rereading_until
                and history.may_have_forgotten(one.fingerprint, one.arrived_ms)
            )
            or not history.add_fingerprint(one.fingerprint)
        ):
            plan.changes[one.partition].repeats += 1
        else:
            head.arrived_ms = max(head.arrived_ms, one.arrived_ms)
            yield one


def _judge_format_1_ids(
    arrivals: Sequence[Arrival], histories: Mapping[str, History], detector: Detector
) -> dict[tuple[int, int], str]:
    """By partition and offset, `format_1.judge` of each writing whose id was counted before Redis kept fingerprints."""
    known = [
        (one, history, seconds)
        for one in arrivals
        if (history := histories[one.digest]).head.began_in_format_1
        and (seconds := format_1.counted_at(history, one.writing.id)) is not None
    ]
    if not known:
        return {}
    solo = detector.advance({}, [one.writing for one, *_ in known], [one.encoding for one, *_ in known]).solo
    return {
        (one.partition, one.offset): format_1.judge(
            history, seconds, dict(zip(detector.conditions, moods, strict=True))
        )
        for (one, history, seconds), moods in zip(known, solo.tolist(), strict=True)
    }


def _advance(
    detector: Detector, new: Sequence[Arrival], states: dict[str, State], rules: Rules, plan: Plan
) -> list[tuple[Arrival, str]]:
    """Updates `states`, and returns the writings that the detector fails on, each with the cause."""
    after = rules.alerts_after

    def work(part: Sequence[Arrival]) -> None:
        writings = [one.writing for one in part]
        muted = [bool(writing.time and writing.time < after) for writing in writings] if after else None
        outcome = detector.advance(states, writings, [one.encoding for one in part], muted)
        states.update(outcome.states)
        plan.scored.append((part, outcome))

    return splitting.attempt(work, new, detector)


def _record(
    detector: Detector, arrivals: Sequence[Arrival], outcome: Outcome, histories: Mapping[str, History], plan: Plan
) -> None:
    """Moods go into series, and each alert into its subject's history and its writing's outbox."""
    model, conditions, seen = detector.bundle.label, detector.conditions, outcome.seen.tolist()
    rows = pack_rows([int(_time(one).timestamp()) for one in arrivals], outcome.moods)
    for one, count, row in zip(arrivals, seen, rows, strict=True):
        histories[one.digest].add_to_series(count, model, conditions, row)
        if one.encoding.cut:
            plan.changes[one.partition].partly_read["cut"] += 1
        if one.encoding.unreadable:
            plan.changes[one.partition].partly_read["unreadable"] += 1
    if outcome.alerts:
        causes = {(one.writing.subject, count): one for one, count in zip(arrivals, seen, strict=True)}
        for alert in outcome.alerts:
            cause, value = causes[alert.subject, alert.writings_seen], encode(alert)
            histories[cause.digest].add_alert(value)
            plan.changes[cause.partition].messages.append(Message("alerts", alert.subject.encode(), value))


def _queue_scores(detector: Detector, arrivals: Sequence[Arrival], outcome: Outcome, plan: Plan) -> None:
    columns = (outcome.seen.tolist(), outcome.moods.round(4).tolist(), outcome.probabilities.round(4).tolist())
    for one, seen, moods, probabilities in zip(arrivals, *columns, strict=True):
        for condition, mood, probability in zip(detector.conditions, moods, probabilities, strict=True):
            score = Score(
                subject=one.writing.subject,
                condition=condition,
                time=_time(one),
                writing_id=one.writing.id,
                writings_seen=seen,
                mood=mood,
                probability=probability,
                model=detector.bundle.label,
            )
            plan.changes[one.partition].messages.append(Message("scores", score.subject.encode(), encode(score)))


def _next_position(old: Position, batch: Batch, partition: int, plan: Plan, rules: Rules) -> Position:
    span, change = batch.spans[partition], plan.changes[partition]
    lost = Counter(lost=batch.lost.get(partition, 0) if old.offset == span.start else 0)
    return Position(
        old.revision,
        rules.topic,
        max(span.stop, old.offset),
        (*old.outbox, *change.messages),
        skipped=dict(Counter(old.skipped) + change.skipped + change.rejected + lost),
        partly_read=dict(Counter(old.partly_read) + change.partly_read),
        rereading_until=old.rereading_until,
    )


def _time(one: Arrival) -> datetime:
    assert one.writing.time is not None, "a writing from the topic has at least the broker's time"
    return one.writing.time
