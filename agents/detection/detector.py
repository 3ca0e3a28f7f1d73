"""(states, writings) -> (new states, moods, alerts), with no transport. Everything that scores writings calls this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from agents.detection import alerting
from agents.detection.state import FORMAT, State
from model_store.bundle import Bundle
from model_store.deciders import Floats, load_deciders, rounds
from model_store.deciders.sequential import Sequential
from model_store.encoding import Encoding
from model_store.errors import ModelError
from model_store.scorer import Scorer
from model_store.tokens import Ints, runs
from streams.records import Alert, Writing, alert_id

RECENT = 10  # moods in an alert
LAST_ROUNDS = 5
_MEMORY = 1 + RECENT  # where the decider's memory starts in a row of `State.numbers`


@dataclass(frozen=True)
class Outcome:
    """Arrays have a row for each writing. One that is no evidence repeats its subject's last mood and probability."""

    states: dict[str, State]
    seen: Ints
    moods: Floats  # [writings, conditions], of the window that the writing closes
    own: Floats  # of the writing read alone; 0 where it is no evidence
    probabilities: Floats
    alerts: list[Alert]


class Detector:
    def __init__(
        self,
        bundle: Bundle,
        decider: str | None = None,
        budget: float | None = None,
        device: str | None = None,
        *,
        rounds: int | None = None,
        scorer: Scorer | None = None,
    ) -> None:
        """`rounds` is their number, where it is known. Detectors of one bundle can share a `scorer`."""
        self.bundle, self.conditions, self.rounds = bundle, bundle.manifest.conditions, rounds
        self.decider = (decider or (bundle.manifest.decider if budget is None else "sequential")).lower()
        self.deciders = load_deciders(bundle, self.decider)
        if budget is not None:
            self.deciders = [one.within(budget) for one in self.deciders if isinstance(one, Sequential)]
            if not self.deciders:
                raise ModelError(f"the {self.decider} decider takes no budget: use --decider sequential")
        self.scorer = scorer or Scorer.load(bundle, device)
        fresh = np.zeros((len(self.conditions), _MEMORY + max(one.width for one in self.deciders)))
        fresh[:, 1:_MEMORY] = np.nan
        self.fresh = State(model=f"{bundle.checksum[:16]}/{self.decider}", numbers=fresh.tobytes())

    def encode(self, writings: Sequence[Writing]) -> list[Encoding]:
        """The encoder pass. It needs no state, so it can run ahead, and is not repeated after a conflict."""
        return self.scorer.encode([(writing.title, writing.text) for writing in writings])

    def advance(
        self,
        states: Mapping[str, State],
        writings: Sequence[Writing],
        encodings: Sequence[Encoding],
        muted: Sequence[bool] | None = None,
        like: Outcome | None = None,
    ) -> Outcome:
        """Take `writings`, with no id repeated, in order. `states` is left as it was, and lacks new subjects.

        A `muted` writing builds state, but raises nothing and so starts no cool-down. `like` is another decider's
        outcome on the same writings and windows, whose moods are then not worked out again.
        """
        batch = _Batch(self, states, writings, [encoding.summary for encoding in encodings])
        if len(batch.rows):
            if like is None:
                batch.moods, batch.own = self.scorer.moods(batch.table, batch.first, batch.last)
            else:
                batch.moods, batch.own = like.moods[batch.rows], like.own[batch.rows]
            batch.decide(muted)
        return batch.outcome()

    def resume(self, state: State | None) -> State:
        """Under another model, windows and deciders restart, while counts and cool-downs carry on."""
        if state is None:
            return self.fresh
        if state.model == self.fresh.model:
            return state
        return State(FORMAT, state.seen, self.fresh.model, (), self.fresh.numbers, {}, state.quiet)


class _Batch:
    """One call of `advance`. Its arrays hold the writings that are evidence, subject by subject."""

    def __init__(
        self, detector: Detector, states: Mapping[str, State], writings: Sequence[Writing], summaries: Sequence[bytes]
    ) -> None:
        self.detector, self.writings = detector, writings
        taken: dict[str, list[int]] = {}
        for row, writing in enumerate(writings):
            taken.setdefault(writing.subject, []).append(row)
        evidence = {subject: [row for row in rows if summaries[row]] for subject, rows in taken.items()}
        # In the order of `rounds`, so that a round's rows line up with the first subjects.
        self.subjects = sorted(taken, key=lambda subject: -len(evidence[subject]))
        self.states = [detector.resume(states.get(subject)) for subject in self.subjects]
        self.every = np.array([row for subject in self.subjects for row in taken[subject]], np.int64)
        self.rows = np.array([row for subject in self.subjects for row in evidence[subject]], np.int64)
        self.counts = np.array([len(taken[subject]) for subject in self.subjects], np.int64)
        self.sizes = np.array([len(evidence[subject]) for subject in self.subjects], np.int64)
        self.starts = np.cumsum(self.sizes) - self.sizes

        self.table: list[bytes] = []
        bounds = [0]
        for subject, state in zip(self.subjects, self.states, strict=True):
            self.table += state.window
            self.table += [summaries[row] for row in evidence[subject]]
            bounds.append(len(self.table))
        self.bounds = np.array(bounds)
        self.last = runs(self.bounds[1:] - self.sizes, self.sizes)
        self.first = np.maximum(self.last - detector.scorer.window_size + 1, np.repeat(self.bounds[:-1], self.sizes))

        self.seen = np.empty(len(writings), np.int64)
        self.seen[self.every] = runs(np.array([state.seen + 1 for state in self.states], np.int64), self.counts)
        conditions = len(detector.conditions)
        numbers = np.frombuffer(bytearray().join([state.numbers for state in self.states]))
        self.numbers = numbers.reshape(-1, conditions, len(detector.fresh.numbers) // numbers.itemsize // conditions)
        self.moods, self.own, self.probabilities = np.zeros((3, len(self.rows), conditions))
        self.notable = [state.notable for state in self.states]
        self.quiet = [state.quiet for state in self.states]
        self.alerts: list[tuple[int, int, Alert]] = []

    def decide(self, muted: Sequence[bool] | None) -> None:
        detector = self.detector
        late = self.seen[self.rows] > (detector.rounds - LAST_ROUNDS if detector.rounds else np.inf)
        audible = np.ones(len(self.rows), bool) if muted is None else ~np.array(muted, bool)[self.rows]
        steps = list(rounds(self.sizes))
        for c, decider in enumerate(detector.deciders):
            moods, own, probabilities = self.moods[:, c], self.own[:, c], self.probabilities[:, c]
            memory = self.numbers[:, c, _MEMORY : _MEMORY + decider.width]
            bars = np.where(audible, np.where(late, decider.last_threshold, decider.threshold), np.inf)
            watched = np.where(own >= alerting.NOTABLE, -np.inf, bars)
            for step in steps:
                probabilities[step] = found = decider.step(memory[: len(step)], moods[step], own[step])
                for subject in (found >= watched[step]).nonzero()[0].tolist():
                    if self._weigh(subject, c, step[subject], fired=found[subject] >= bars[step[subject]]):
                        memory[subject] = 0

    def _weigh(self, subject: int, c: int, at: int, fired: bool) -> bool:
        """Remember a writing as evidence, and raise an alert if its decider fired and no cool-down holds it back."""
        row, condition = self.rows[at], self.detector.conditions[c]
        writing, seen, mood = self.writings[row], int(self.seen[row]), float(self.own[at, c])
        time = writing.time or datetime.now(UTC)
        latest = alerting.Notable(seen, writing.id, time, writing.place, round(mood, 3))
        packed, notable = alerting.remember(self.notable[subject].get(condition, b""), latest)
        strongest = max(mood, notable[0].mood)
        quiet = alerting.admit(self.quiet[subject].get(condition), time.timestamp(), mood, strongest) if fired else None
        self.notable[subject] = {**self.notable[subject], condition: b"" if quiet else packed}
        if quiet is None:
            return False
        self.quiet[subject] = {**self.quiet[subject], condition: quiet}
        moods = np.concatenate([self.numbers[subject, c, 1:_MEMORY], self.moods[self.starts[subject] : at + 1, c]])
        alert = Alert(
            id=alert_id(writing.subject, condition, writing.id),
            subject=writing.subject,
            condition=condition,
            time=time,
            writing_id=writing.id,
            writings_seen=seen,
            probability=round(float(self.probabilities[at, c]), 3),
            moods=tuple(moods[~np.isnan(moods)][-RECENT:].round(3).tolist()),
            evidence=alerting.evidence(notable),
            decider=self.detector.decider,
            model=self.detector.bundle.label,
        )
        self.alerts.append((row, c, alert))
        return True

    def outcome(self) -> Outcome:
        # Each subject's earlier numbers, followed by this batch's, so that "the latest so far" is an index.
        subjects, conditions = self.numbers.shape[:2]
        ends = np.cumsum(self.sizes + RECENT)
        earlier = (ends - self.sizes)[:, None] - np.arange(RECENT, 0, -1)
        history = np.empty((subjects * RECENT + len(self.rows), conditions, 2))
        history[earlier, :, 0] = self.numbers[:, :, 1:_MEMORY].transpose(0, 2, 1)
        history[earlier[:, -1], :, 1] = self.numbers[:, :, 0]
        new = runs(ends - self.sizes, self.sizes)
        history[new, :, 0], history[new, :, 1] = self.moods, self.probabilities
        self.numbers[:, :, 0] = history[ends - 1, :, 1]
        self.numbers[:, :, 1:_MEMORY] = history[ends[:, None] - np.arange(RECENT, 0, -1), :, 0].transpose(0, 2, 1)

        latest = np.empty(len(self.writings), np.int64)
        latest[self.every] = np.repeat(earlier[:, -1], self.counts)
        latest[self.rows] = new
        latest[self.every] = np.maximum.accumulate(latest[self.every])
        own = np.zeros((len(self.writings), conditions))
        own[self.rows] = self.own
        alerts = [alert for *_, alert in sorted(self.alerts, key=lambda found: found[:2])]
        moods, probabilities = np.nan_to_num(history[latest]).transpose(2, 0, 1)
        return Outcome(self._states(), self.seen, moods, own, probabilities, alerts)

    def _states(self) -> dict[str, State]:
        model, ends = self.detector.fresh.model, self.bounds[1:]
        begins = np.maximum(self.bounds[:-1], ends - self.detector.scorer.window_size + 1)
        columns = (self.subjects, self.states, self.counts.tolist(), begins.tolist(), ends.tolist(), self.numbers)
        return {
            subject: State(FORMAT, old.seen + count, model, tuple(self.table[a:b]), numbers.tobytes(), notable, quiet)
            for subject, old, count, a, b, numbers, notable, quiet in zip(
                *columns, self.notable, self.quiet, strict=True
            )
        }
