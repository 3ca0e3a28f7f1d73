"""Faults to put into a launched worker. Each patches the product in that process alone; use with `partial`."""

import asyncio
import inspect
import os
import time
from functools import cache, wraps

import torch

from agents.detection.detector import Detector
from agents.worker.agents import Agents
from agents.worker.commit import Committer
from agents.worker.faust_app import App
from agents.worker.fetching import consumer
from agents.worker.fetching.fetcher import Fetcher
from streams.kafka.control import ControlReader

# Every step of a batch, in order, with the class that has it.
STEPS = {
    "next_batch": Fetcher,
    "encode": Agents,
    **dict.fromkeys(("load", "plan", "save", "publish", "clear_outboxes"), Committer),
    "acknowledge": Fetcher,
}

POISON = "hemlock"


def one_thread():
    torch.set_num_threads(1)


def short_session():
    """So that a test need not wait out the real timeout after every kill."""
    os.environ["MOODSTREAM_KAFKA_SESSION_TIMEOUT"] = "2"


def short_absence():
    consumer.ABSENT_SECONDS = 3


def paced(hurry, seconds):
    """Slow batches until the file `hurry` exists, so that a fault has a run to land in."""
    _before(Detector, "encode", lambda _, writings: hurry.exists() or len(writings) < 2 or time.sleep(seconds))


def signal_after(step, number):
    """Signal the worker once, after `step`: from `plan` on, in the first batch that raises an alert."""
    seen = {"alert": False, "signalled": False}

    def note(plan):
        seen["alert"] |= any(outcome.alerts for _, outcome in plan.scored)

    def strike(_):
        if seen["alert"] and not seen["signalled"]:
            seen["signalled"] = True
            os.kill(os.getpid(), number)

    _after(Committer, "plan", note)
    _after(STEPS[step], step, strike)


def signal_between_shards(number):
    """Signal the worker once, when the first six shards have saved their parts of a batch and the others have not."""
    save, saved = Committer.save, set()

    async def patched(self, shard, plan):
        first = self.store.shards.index(shard) < 6
        if len(saved) == 6 or not any(position.offset for position in plan.positions.values()):
            return await save(self, shard, plan)
        while not first and len(saved) < 6:
            await asyncio.sleep(0.01)
        revision = await save(self, shard, plan)
        if first:
            saved.add(shard)
            if len(saved) == 6:
                os.kill(os.getpid(), number)
        return revision

    Committer.save = patched


def scorer_raises(method, calls):
    """`calls` are counted from 1, among those on real batches."""
    count = []

    def check(_, *arguments):
        if len(_writings(method, arguments)) > 1:
            count.append(1)
            if len(count) in calls:
                raise RuntimeError("a passing fault")

    _before(Detector, method, check)


def scorer_breaks(batches):
    """After so many calls nothing can be scored, as when a GPU falls off the bus."""
    count = []

    def check(*_):
        count.append(1)
        if len(count) > batches:
            raise RuntimeError("the device is lost")

    _before(Detector, "encode", check)


def scorer_chokes(method):
    """On one word, and with the writing's text in the error, as a tokeniser's might have it."""

    def check(_, *arguments):
        for writing in _writings(method, arguments):
            if POISON in writing.text:
                raise ValueError(f"cannot handle {writing.text!r}")

    _before(Detector, method, check)


def scorer_fits(largest):
    def check(_, writings):
        if len(writings) > largest:
            raise torch.OutOfMemoryError("out of memory")

    _before(Detector, "encode", check)


def stuck_while(file):
    """A batch that does not end as long as `file` exists. It leaves `file`.reached."""

    def hold(_, writings):
        while len(writings) > 1 and file.exists():
            file.with_suffix(".reached").touch()
            time.sleep(0.05)

    _before(Detector, "encode", hold)


def rebalance_fails(after):
    count = []

    def check(*_, **__):
        count.append(1)
        if len(count) > after:
            raise RuntimeError("a fatal error in a rebalance")

    _before(Fetcher, "_seek", check)


def slow_to_save(seconds):
    _before(Committer, "save", lambda _, shard, plan: plan.writes and time.sleep(seconds))


def sends_fail(file):
    """The broker confirms nothing as long as `file` exists."""

    def check(*_):
        if file.exists():
            raise TimeoutError

    _before(App, "deliver", check)


def blind_to_control():
    """A worker that has yet to read what was added to the control topic since it started."""
    ControlReader.read = cache(ControlReader.read)


def _writings(method, arguments):
    return arguments[0] if method == "encode" else arguments[1]


def _before(owner, name, hook):
    original = getattr(owner, name)

    @wraps(original)
    def patched(*arguments, **options):
        hook(*arguments, **options)
        return original(*arguments, **options)

    setattr(owner, name, patched)


def _after(owner, name, hook):
    original = getattr(owner, name)

    async def awaited(pending):
        hook(result := await pending)
        return result

    def patched(*arguments):
        result = original(*arguments)
        if inspect.isawaitable(result):
            return awaited(result)
        hook(result)
        return result

    setattr(owner, name, patched)
