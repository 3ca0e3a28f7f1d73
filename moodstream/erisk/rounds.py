"""Answering each round exactly once, over a protocol whose answers name no round."""

import time
from collections.abc import Callable, Iterator

from moodstream.erisk.journal import Journal
from moodstream.erisk.lab import Fate, Lab, Served
from moodstream.erisk.scoring import Runs
from moodstream.errors import CommandError
from streams.corpus.tally import counted
from streams.delivery.web import pauses

_TRIES = 10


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
    waits, resent = pauses(), set[int]()
    for _ in range(_TRIES):
        for run in sorted(set(range(len(answers))) - journal.sent().keys()):
            journal.mark(run, confirmed=False)
            fate, cause = lab.submit(run, list(answers[run].values()))
            # The server may well refuse what it has already.
            if fate is Fate.TAKEN or (fate is Fate.REFUSED and run in resent):
                journal.mark(run, confirmed=True)
            elif fate is Fate.REFUSED:
                journal.unmark(run)
                raise CommandError(f"{lab.name} refused run {run} of round {number} ({cause})")
            else:
                warn(f"round {number}, run {run}: no confirmation from {lab.name} ({cause})")
                resent.add(run)
                if fate is Fate.FAILED:
                    journal.unmark(run)
                    time.sleep(next(waits))
            # Once a run is in doubt, any request may be the one that closes the round.
            if resent and (served := _next_round(lab, number, 0, warn)) is not None:
                return served
        if len(journal.sent()) < len(answers):
            continue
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
    raise CommandError(f"{lab.name} did not take round {number} in {_TRIES} tries: run this again to resume")


def _next_round(lab: Lab, number: int, patience: float, warn: Callable[[str], None]) -> list[Served] | None:
    deadline, waits, told = time.monotonic() + patience, pauses(), False
    while (served := lab.current_round()) and served[0].number == number:
        if (left := deadline - time.monotonic()) <= 0:
            return None
        if not told:
            warn(f"{lab.name} is still at round {number}; waiting up to {patience:g} s for it (--patience)")
            told = True
        time.sleep(min(next(waits), left))
    return served
