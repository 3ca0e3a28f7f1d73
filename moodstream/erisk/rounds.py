"""Answering each round exactly once, over a protocol whose answers name no round."""

from collections.abc import Callable, Iterator
from typing import Any

from tenacity import RetryCallState, Retrying, retry_if_result, stop_after_attempt, stop_after_delay

from moodstream.erisk.journal import Journal
from moodstream.erisk.lab import Lab, Served, Submission
from moodstream.erisk.scoring import Runs
from moodstream.errors import CommandError
from streams.corpus.tally import counted
from streams.delivery.web import BACKOFF

_TRIES = 10
# Tries again while the result is None, and returns None when it stops.
_UNTIL_NOT_NONE: dict[str, Any] = {
    "retry": retry_if_result(lambda result: result is None),
    "retry_error_callback": lambda state: None,
}


def take_part(lab: Lab, journal: Journal, runs: Runs, patience: float, warn: Callable[[str], None]) -> Iterator[int]:
    """Yields the number of each round that the server has moved on from."""
    served = lab.current_round()
    while served:
        number, known = served[0].number, runs.progress.round
        if number < known or (known < 0 < number):
            cause = f"the journal is at round {known}" if known >= 0 else "there is no journal of the earlier ones"
            raise CommandError(f"{lab.name} is at round {number}, but {cause}: check --home and the token")
        if number > known + 1:
            warn(f"{lab.name} went from round {known} to {number}: is another client using the token?")
        if number > known:
            runs.score(served)
            journal.save(runs.progress)
        served = _answer(lab, journal, runs, patience, warn)
        yield number


def _answer(lab: Lab, journal: Journal, runs: Runs, patience: float, warn: Callable[[str], None]) -> list[Served]:
    """Send this round's answers until the server moves on, and return the next round.

    A run is sent again only after the server has been seen still at this round and, if the first request may yet be
    under way, has stayed there for `patience` seconds.
    """
    number, answers = runs.progress.round, runs.progress.answers
    resent: set[int] = set()

    def try_once() -> list[Served] | None:
        """None if the round is still open, and some run has to be sent again."""
        for run in sorted(set(range(len(answers))) - journal.sent().keys()):
            # Once a run is in doubt, any earlier request may turn out to have closed the round.
            if resent and (served := _next_round(lab, number, 0, warn)) is not None:
                return served
            send(run)
        if len(journal.sent()) < len(answers):
            return _next_round(lab, number, 0, warn)
        if (served := _next_round(lab, number, patience, warn)) is not None:
            return served
        doubtful = [run for run, confirmed in journal.sent().items() if not confirmed]
        if not doubtful:
            raise CommandError(
                f"{lab.name} stays at round {number} after {counted(len(answers), 'run')}: "
                "give as many --decider options as you registered runs"
            )
        for run in doubtful:
            journal.unmark(run)
            resent.add(run)
        return None

    def send(run: int) -> None:
        journal.mark(run, confirmed=False)
        submission, cause = lab.submit(run, list(answers[run].values()))
        # The server may well refuse what it has already.
        if submission is Submission.ACCEPTED or (submission is Submission.REFUSED and run in resent):
            journal.mark(run, confirmed=True)
        elif submission is Submission.REFUSED:
            journal.unmark(run)
            raise CommandError(f"{lab.name} refused run {run} of round {number} ({cause})")
        else:
            warn(f"round {number}, run {run}: no confirmation from {lab.name} ({cause})")
            resent.add(run)
            if submission is Submission.FAILED:
                journal.unmark(run)

    served = Retrying(wait=BACKOFF, stop=stop_after_attempt(_TRIES), **_UNTIL_NOT_NONE)(try_once)
    if served is None:
        raise CommandError(f"{lab.name} did not take round {number} in {_TRIES} tries: run this again to resume")
    return served


def _next_round(lab: Lab, number: int, patience: float, warn: Callable[[str], None]) -> list[Served] | None:
    """The round after `number`, or None if the server is still at `number` after `patience` seconds."""

    def moved_on() -> list[Served] | None:
        served = lab.current_round()
        return None if served and served[0].number == number else served

    def tell_once(state: RetryCallState) -> None:
        if state.attempt_number == 1:
            warn(f"{lab.name} is still at round {number}; waiting up to {patience:g} s for it (--patience)")

    return Retrying(
        wait=lambda state: min(BACKOFF(state), max(patience - (state.seconds_since_start or 0), 0)),
        stop=stop_after_delay(patience),
        before_sleep=tell_once,
        **_UNTIL_NOT_NONE,
    )(moved_on)
