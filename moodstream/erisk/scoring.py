"""One round of the lab through the detectors."""

from collections.abc import Sequence

from agents.detection.detector import Detector
from agents.detection.packing import pack, unpack
from agents.detection.session import Session
from moodstream.erisk.journal import Progress
from moodstream.erisk.lab import Answer, Served
from streams.errors import Malformed
from streams.records import Writing, writing_id
from streams.times import Times


class Runs:
    """A detector for each run, all fed by one encoder pass. `progress` holds all that they know."""

    def __init__(self, detectors: Sequence[Detector], condition: str, progress: Progress) -> None:
        self.progress = progress
        self._condition, self._column = condition, detectors[0].conditions.index(condition)
        self._session = Session(*detectors)
        for states, stored in zip(self._session.states, progress.states, strict=True):
            states.update({subject: unpack(state) for subject, state in stored.items()})

    def score(self, served: Sequence[Served]) -> None:
        """Subjects that are absent keep their last answer, and a decision of 1 is final."""
        nicks = {str(one.nick): one.nick for one in served}
        batch, outcomes = self._session.feed(filter(self._is_new, map(_writing, served)))
        for outcome, states, answers in zip(outcomes, self.progress.states, self.progress.answers, strict=True):
            states.update({subject: pack(state) for subject, state in outcome.states.items()})
            alerted = {alert.subject for alert in outcome.alerts if alert.condition == self._condition}
            for writing, score in zip(batch, outcome.probabilities[:, self._column].tolist(), strict=True):
                subject = writing.subject
                last = answers.get(subject) or Answer(nicks[subject], 0, 0)
                # The highest so far, since a decider starts afresh after an alert and the lab ranks by this.
                answers[subject] = Answer(last.nick, int(subject in alerted or last.decision), max(score, last.score))
        self.progress.round = served[0].number

    def _is_new(self, writing: Writing) -> bool:
        """`detect` counts a writing once, though a collection holds it twice. The copies share a time."""
        time = writing.time.timestamp() if writing.time else 0.0
        last, ids = self.progress.latest.get(writing.subject, (time, []))
        ids = ids if last == time and writing.time else []
        if writing.id in ids:
            return False
        self.progress.latest[writing.subject] = (time, [*ids, writing.id])
        return True


def _writing(served: Served) -> Writing:
    subject, title, text = str(served.nick), (served.title or "").strip(), (served.content or "").strip()
    try:
        time = Times(None).parse(served.date)
    except Malformed:
        # The lab wants an answer whatever the date, and a first alert does not depend on it.
        time = None
    place = f"round:{served.number}"
    return Writing(subject, text, writing_id(subject, title, text, time, place), title, time, place)
