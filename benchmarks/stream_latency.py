"""The `latency` row of `stream.py`: from produce to alert, at half of the full load that the same worker just showed.

Writings are sent evenly, by a producer that has sent to every partition before. Delays are given apart for writings
that a reader reads and for those that the screen clears. A cleared writing hardly ever raises an alert, so every one
of them is also timed until Redis has counted it, which is the step before its alert would be published.
"""

import time
from bisect import bisect_right
from datetime import timedelta

import numpy as np
from msgspec import structs

from benchmarks.stream_setup import PRESENT, copies, report
from model_store.cascade.scorer import CascadeScorer
from model_store.cascade.screening import passed_on
from model_store.weights import load_scorer
from streams.codec import encode
from streams.corpus.ordering import by_round
from streams.kafka.topics import PARTITIONS
from streams.limits import EARLIEST
from streams.records import Writing

_TICK_SECONDS = 0.005
_SENDING_SECONDS = 30


def latency(open_stream, source, options):
    # The same writings give the full load, and are then sent under other names for as long as the timing lasts.
    backlog = list(by_round(source[: int(10_000 * options.scale)]))
    for checkout in options.checkouts:
        with open_stream(options.model, checkout) as stream, stream.receiving() as received:
            full_load, cost = stream.work_off(backlog)
            report(f"{checkout.name}: full load", f"{full_load:,.0f}/s", cost)
            rate = full_load / 2
            writings = to_be_timed(backlog, int(rate * _SENDING_SECONDS * options.scale))
            sent, counted = send_evenly(stream, warm_producer(stream, received), writings, rate)
            stream.wait_until(lambda status: status.lag == 0)
        read = needs_a_reader(options.bundle, writings) if checkout == PRESENT else np.zeros(len(writings), bool)
        alerts = [(int(id.removeprefix("timed-")), at) for (id, _), at in received.items() if id.startswith("timed-")]
        show("  At half of it, to an alert that needs a reader", [at - sent[n] for n, at in alerts if read[n]])
        show("  To an alert that needs none", [at - sent[n] for n, at in alerts if not read[n]])
        show("  Until Redis has counted a writing that needs a reader", (counted - sent)[read])
        show("  Until Redis has counted one that needs none", (counted - sent)[~read])


def to_be_timed(source, total):
    """A month apart, so that the hourly limit on follow-ups does not thin out the alerts."""
    return [
        structs.replace(one, id=f"timed-{n}", time=EARLIEST + timedelta(days=31 * (n * 400 // total)))
        for n, one in enumerate(copies(source, total))
    ]


def warm_producer(stream, received):
    """A producer's first send waits for its id and for metadata. It returns once an alert has come all the way."""
    producer = stream.producer(**{"linger.ms": 2})
    for partition in range(PARTITIONS):
        writing = Writing(f"warm-up-{partition}", "I am going to kill myself tonight.", "warm-up")
        producer.produce(stream.topic, encode(writing), partition=partition)
    producer.flush()
    stream.wait_until(lambda status: status.lag == 0 and any(id == "warm-up" for id, _ in list(received)))
    return producer


def send_evenly(stream, producer, writings, rate):
    """When each writing was sent, and when Redis was first seen to have counted it."""
    sent, places, polled_at, polls = [], {}, [], []
    total = stream.counted() + len(writings)
    started = time.perf_counter()
    while not polls or sum(polls[-1]) < total:
        for n in range(len(sent), min(int((time.perf_counter() - started) * rate), len(writings))):
            sent.append(time.perf_counter())
            note = lambda _, record, n=n: places.update({n: (record.partition(), record.offset())})  # noqa: E731
            producer.produce(stream.topic, encode(writings[n]), writings[n].subject, on_delivery=note)
        time.sleep(_TICK_SECONDS)
        producer.poll(0)
        if not polls or time.perf_counter() - polled_at[-1] > 2 * _TICK_SECONDS:
            polls.append(stream.positions())
            polled_at.append(time.perf_counter())
    producer.flush()
    positions = list(zip(*polls, strict=True))
    counted = [polled_at[bisect_right(positions[at], offset)] for _, (at, offset) in sorted(places.items())]
    return np.array(sent), np.array(counted)


def needs_a_reader(bundle, writings):
    read = np.zeros(len(writings), bool)
    if isinstance(scorer := load_scorer(bundle, "cpu"), CascadeScorer):
        screened = scorer.screen([(one.title, one.text) for one in writings])
        passed = np.any(list(passed_on(screened, scorer.cascade)[0].values()), 0)
        read = screened.in_writings_with(passed)
    return read


def show(name, seconds):
    if not len(seconds):
        report(name, "none")
        return
    median, p99, worst = 1000 * np.percentile(seconds, [50, 99, 100])
    report(name, f"p99 {p99:.0f} ms", f"median {median:.0f} ms, worst {worst:.0f} ms, of {len(seconds):,}")
