"""From a decider's firing to an alert, with its evidence and its urgency."""

from datetime import UTC, datetime
from typing import NamedTuple

from msgspec.structs import replace

from agents.detection.cases import rule_on_firing
from agents.detection.deciding import Timeline
from agents.detection.evidence import Candidate, as_evidence, pack_candidates, remember
from agents.detection.state import State
from model_store.encoding import Encoding
from streams.records import Alert, Writing, alert_id, fingerprint


class Signal(NamedTuple):
    """A writing that, for one condition, is notable alone or made the decider fire."""

    writing: Writing
    encoding: Encoding
    seen: int
    step: int
    condition_index: int
    solo: float  # the writing's mood when read alone
    probability: float
    fired: bool


class Alerter:
    """Takes one batch's signals in order, and gathers their `alerts` and the conditions of those `held` back."""

    def __init__(self, conditions: tuple[str, ...], decider: str, model: str, timeline: Timeline) -> None:
        self._conditions, self._decider, self._model, self._timeline = conditions, decider, model, timeline
        self.alerts: list[Alert] = []
        self.held: list[tuple[Writing, str]] = []

    def take(self, state: State, signal: Signal) -> State:
        """The subject's state with this signal among its evidence, and in its case if the decider fired."""
        writing, condition = signal.writing, self._conditions[signal.condition_index]
        latest = _candidate(signal)
        candidates = remember(state.evidence.get(condition, b""), latest)
        evidence, cases = pack_candidates(candidates), state.cases
        if signal.fired:
            # After the first alert the words count too, so that an edit's alert is never taken for a resend.
            cause = f"{writing.id}\0{fingerprint(writing).hex()}" if condition in cases else writing.id
            id, urgent = alert_id(writing.subject, condition, cause), candidates[0].urgent
            ruling = rule_on_firing(cases.get(condition, ()), id, latest.time.timestamp(), urgent)
            cases = cases | {condition: ruling.cases}
            if ruling.held:
                # Its evidence is kept, for the next follow-up to point to.
                self.held.append((writing, condition))
            else:
                self.alerts.append(self._alert(id, ruling.follows, signal, latest.time, candidates))
                evidence = b""
        return replace(state, evidence=state.evidence | {condition: evidence}, cases=cases)

    def _alert(self, id: str, follows: str | None, signal: Signal, time: datetime, evidence: list[Candidate]) -> Alert:
        return Alert(
            id=id,
            subject=signal.writing.subject,
            condition=self._conditions[signal.condition_index],
            time=time,
            writing_id=signal.writing.id,
            writings_seen=signal.seen,
            probability=round(signal.probability, 3),
            moods=self._timeline.recent_moods(signal.step, signal.condition_index),
            evidence=as_evidence(evidence),
            decider=self._decider,
            model=self._model,
            follows=follows,
            urgency="urgent" if evidence[0].urgent else "routine",
            acuity=max(one.acuity for one in evidence),
        )


def _candidate(signal: Signal) -> Candidate:
    writing, encoding = signal.writing, signal.encoding
    return Candidate(
        seen=signal.seen,
        id=writing.id,
        time=writing.time or datetime.now(UTC),
        place=writing.place,
        mood=round(signal.solo, 3),
        span=encoding.spans[signal.condition_index] if encoding.spans else None,
        acuity=round(encoding.acuity, 3),
        urgent=encoding.urgent,
    )
