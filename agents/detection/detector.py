"""(states, writings) -> (new states, moods, alerts), with no transport. Everything that scores writings calls this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from agents.detection.alerting import Alerter, Signal
from agents.detection.deciding import Timeline, Tracks, decide
from agents.detection.evidence import NOTABLE
from agents.detection.grouping import group
from agents.detection.state import FORMAT, State, rows_as_bytes, track_type
from agents.detection.windows import build_windows
from model_store.bundle import Bundle
from model_store.deciders import Floats, load_deciders
from model_store.deciders.sequential import Sequential
from model_store.encoding import Encoding
from model_store.errors import ModelError
from model_store.scorer import Scorer
from model_store.tokens import Flags, Ints
from model_store.weights import load_scorer
from streams.records import Alert, Writing

LAST_ROUNDS = 5  # in which the paper lowers its thresholds


@dataclass(frozen=True)
class Outcome:
    """Arrays have a row for each writing. One without words repeats its subject's last mood and probability."""

    states: dict[str, State]  # of the subjects that wrote
    seen: Ints
    moods: Floats  # [writings, conditions], of the window that the writing closes
    solo: Floats  # of the writing read alone; 0 where it has no words
    probabilities: Floats
    alerts: list[Alert]  # follow-ups too
    held: list[tuple[Writing, str]]  # the firings that the hourly limit held back, each with its condition


class Detector:
    """A bundle with one of its deciders. It keeps nothing between calls, so threads can share it."""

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
        """`rounds` is the length of an eRisk task, where it is known. Detectors of one bundle can share a `scorer`."""
        self.bundle, self.conditions, self.rounds = bundle, bundle.manifest.conditions, rounds
        self.decider = (decider or (bundle.manifest.decider if budget is None else "sequential")).lower()
        self.deciders = load_deciders(bundle, self.decider)
        if budget is not None:
            self.deciders = [one.within(budget) for one in self.deciders if isinstance(one, Sequential)]
            if not self.deciders:
                raise ModelError(f"the {self.decider} decider takes no budget: use --decider sequential")
        self.scorer = scorer or load_scorer(bundle, device)
        self._track_type = track_type(max(one.width for one in self.deciders))
        tracks = np.zeros(len(self.conditions), self._track_type)
        tracks["moods"] = np.nan
        self._newcomer = State(model=f"{bundle.checksum[:16]}/{self.decider}", tracks=tracks.tobytes())

    def encode(self, writings: Sequence[Writing]) -> list[Encoding]:
        """The encoder pass. It needs no state, so it can run ahead, and is not repeated after a conflict."""
        return self.scorer.encode([(writing.title, writing.text) for writing in writings])

    def advance(
        self,
        states: Mapping[str, State],
        writings: Sequence[Writing],
        encodings: Sequence[Encoding],
        muted: Sequence[bool] | None = None,
        moods_from: Outcome | None = None,
    ) -> Outcome:
        """Take `writings` in order. The caller has left out repeats. `states` lacks newcomers, and is not changed.

        A `muted` writing builds state, but cannot make a decider fire. `moods_from` is another decider's outcome on
        the same writings and windows, whose moods are then not worked out again.
        """
        groups = group(writings, encodings)
        rows = groups.step_rows
        before = [self._resume(states.get(subject)) for subject in groups.subjects]
        seen = groups.count_from([state.seen for state in before])

        # 1. Windows, and DMEM's mood of each.
        windows = build_windows(groups, [state.window for state in before], encodings, self.scorer.window_size)
        if moods_from:
            moods, solo = moods_from.moods[rows], moods_from.solo[rows]
        elif len(rows):
            moods, solo = self.scorer.moods(windows.summaries, windows.first, windows.last)
        else:
            moods = solo = np.zeros((0, len(self.conditions)))

        # 2. Deciding.
        tracks = self._tracks(before)
        thresholds = self._thresholds(seen[rows], None if muted is None else np.array(muted, bool)[rows])
        probabilities, fired = decide(self.deciders, groups, tracks, moods, solo, thresholds)
        timeline = Timeline(groups, tracks, moods, probabilities)
        timeline.save_to(tracks)
        columns = (groups.subjects, before, groups.row_counts.tolist(), windows.carried, rows_as_bytes(tracks))
        after = {
            subject: State(FORMAT, old.seen + count, old.model, window, track, old.evidence, old.cases)
            for subject, old, count, window, track in zip(*columns, strict=True)
        }

        # 3. Alerting, for the few writings that call for it, in the batch's order.
        alerter = Alerter(self.conditions, self.decider, self.bundle.label, timeline)
        steps, conditions = np.nonzero(fired | (solo >= NOTABLE))
        for row, step, c in sorted(zip(rows[steps].tolist(), steps.tolist(), conditions.tolist(), strict=True)):
            writing, scores = writings[row], (solo.item(step, c), probabilities.item(step, c), fired.item(step, c))
            signal = Signal(writing, encodings[row], seen.item(row), step, c, *scores)
            after[writing.subject] = alerter.take(after[writing.subject], signal)

        moods_by_row, probabilities_by_row = timeline.by_row()
        solo_by_row = np.zeros_like(moods_by_row)
        solo_by_row[rows] = solo
        return Outcome(after, seen, moods_by_row, solo_by_row, probabilities_by_row, alerter.alerts, alerter.held)

    def _resume(self, state: State | None) -> State:
        """Under another model, windows and deciders restart, while counts and cases carry on."""
        newcomer = self._newcomer
        if state is None:
            return newcomer
        if state.model == newcomer.model:
            return state
        return State(FORMAT, state.seen, newcomer.model, (), newcomer.tracks, {}, state.cases)

    def _tracks(self, states: Sequence[State]) -> Tracks:
        joined = bytearray().join([state.tracks for state in states])
        return np.frombuffer(joined, self._track_type).reshape(len(states), len(self.conditions))

    def _thresholds(self, seen: Ints, muted: Flags | None) -> Floats:
        """The probability at which each step makes each condition's decider fire."""
        late = seen[:, None] > (self.rounds - LAST_ROUNDS if self.rounds else np.inf)
        usual, last = [one.threshold for one in self.deciders], [one.last_threshold for one in self.deciders]
        thresholds: Floats = np.where(late, last, usual)
        if muted is not None:
            thresholds[muted] = np.inf
        return thresholds
