"""The console's pages and intake, over HTTP, with 100,000 cases.

    python -m benchmarks.console [--cases N] [--database URL]

It starts its own Kafka, Redis and console. The alerts and writings are made up, and reach the database through Kafka.
"""

import argparse
import json
import os
import random
import re
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from moodstream.services.kafka import KafkaServer
from moodstream.services.redis import RedisServer
from moodstream.services.server import Server, free_ports, listening, new_password
from streams.codec import encode
from streams.kafka import clients
from streams.kafka.topics import PARTITIONS, ensure_topics
from streams.records import Alert, Evidence, Writing

CONDITIONS = ("self-harm", "depression", "anorexia")
WORDS = "the a long day tea walk tired again bus work late night nothing much really think home".split()  # noqa: SIM905
# The cases that are opened have a history that fills the page, spread over the whole topic. The rest have one writing.
OPENED, HISTORY = 100, 30


def fill(kafka, cases):
    """Sends the writings and then the alerts. Returns how many writings."""
    rng, start = random.Random(0), datetime.now(UTC) - timedelta(days=20)
    authors = list(range(cases)) + list(range(OPENED)) * (HISTORY - 1)
    rng.shuffle(authors)
    ends, evidence = [0] * PARTITIONS, {}
    ensure_topics(kafka)
    # Batched as `replay` does, which is the hardest case for reading one writing.
    with clients.producer(kafka, compression_type="lz4", batch_size=2**17, linger_ms=20) as producer:
        for number, author in enumerate(authors):
            text, at = " ".join(rng.choices(WORDS, k=40)), author % PARTITIONS
            writing = Writing(f"subject-{author}", text, f"w{number}", time=start + timedelta(seconds=number))
            producer.send(kafka.topic("writings"), encode(writing), writing.subject.encode(), partition=at)
            place = f"{kafka.topic('writings')}:{at}:{ends[at]}"
            evidence.setdefault(author, []).append(Evidence(writing.id, writing.time, place, 0.9, (10, 40)))
            ends[at] += 1
        for author in range(cases):
            weighed, acuity = tuple(evidence[author][len(evidence[author]) // 2 :][:3]), rng.random()
            alert = Alert(
                id=f"a{author}",
                subject=f"subject-{author}",
                condition=rng.choice(CONDITIONS),
                time=weighed[0].time,
                writing_id=weighed[0].id,
                writings_seen=HISTORY,
                probability=0.9,
                moods=tuple(rng.random() for _ in range(10)),
                evidence=weighed,
                decider="sequential",
                model="builtin@1",
                urgency="urgent" if acuity > 0.9 else "routine",
                acuity=acuity,
            )
            producer.send(kafka.topic("alerts"), encode(alert), alert.subject.encode())
        producer.flush()
    return len(authors)


def report(name, requests):
    times = []
    for request in requests:
        start = time.perf_counter()
        response = request()
        times.append(1000 * (time.perf_counter() - start))
        assert response.status_code < 400, f"{name}: {response.status_code}"
    slow = statistics.quantiles(times, n=20, method="inclusive")[-1]
    print(f"| {name} | {statistics.median(times):.0f} | {slow:.0f} | {max(times):.0f} |", flush=True)


def post(browser, path, **fields):
    return browser.post(path, data={"csrfmiddlewaretoken": browser.cookies["moodstream-csrf"], **fields})


@contextmanager
def signed_in_console(env, folder, last_alert):
    """Starts a console, and yields an administrator's browser once it has read both topics, up to that alert's id."""
    command, (port, metrics), password = [sys.executable, "-m", "moodstream", "console"], free_ports(2), new_password()
    adding = [*command, "users", "add", "ann", "--admin"]
    subprocess.run(adding, env=env, input=password.encode(), stdout=subprocess.DEVNULL, check=True)
    command += [f"--port={port}", f"--metrics-port={metrics}"]
    with (
        Server("The console", command, folder, lambda: listening(metrics), env),
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60) as browser,
    ):
        browser.get("/sign-in")
        post(browser, "/sign-in", username="ann", password=password)
        while browser.get(f"/alerts/{last_alert}").status_code == 404:
            time.sleep(0.5)
        while re.search(r"^moodstream_console_lag\S+ [1-9]", httpx.get(f"http://127.0.0.1:{metrics}").text, re.M):
            time.sleep(1)
        yield browser


def measure(browser, cases, token):
    def case(path):
        response = browser.get(path)
        assert response.text.count("<mark>") == 2 and response.text.count("<article") == 12
        return response

    def send(count):
        writings = [{"subject": f"new-{n}", "text": " ".join(WORDS)} for n in range(count)]
        return lambda: browser.post("/writings", content=json.dumps(writings), headers={"Authorization": token})

    paths = [browser.get(f"/alerts/a{author}").headers["location"] for author in range(OPENED)]
    print("| Request | Median, ms | 95th percentile | Slowest |\n|---|---|---|---|")
    report("The queue", [lambda: browser.get("/")] * 100)
    report("Its middle page, the slowest", [lambda: browser.get("/", params={"page": cases // 100})] * 100)
    report("Its last page", [lambda: browser.get("/", params={"page": cases})] * 100)
    report("Finding a subject", [lambda n=n: browser.get("/", params={"subject": f"t-{n}77"}) for n in range(20)])
    report("A case, with 12 writings from Kafka", [lambda path=path: case(path) for path in paths])
    report("A verdict", [lambda path=path: post(browser, path, action="no_concern", seen=2**40) for path in paths])
    report("Taking the next case", [lambda: post(browser, "/next")] * 20)
    report("The figures", [lambda: browser.get("/figures")] * 5)
    send(1)()
    report("POST /writings, one", [send(1)] * 100)
    report("POST /writings, 1,000", [send(1000)] * 10)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cases", type=int, default=100_000)
    parser.add_argument("--database", metavar="URL", help="an empty PostgreSQL database, in place of SQLite")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        broker = stack.enter_context(KafkaServer(folder / "kafka"))
        redis, secret = stack.enter_context(RedisServer(folder / "redis")), new_password()
        env = {name: value for name, value in os.environ.items() if not name.startswith("MOODSTREAM_")}
        env |= {"MOODSTREAM_KAFKA": broker.brokers, "MOODSTREAM_REDIS": redis.url}
        env |= {"MOODSTREAM_HOME": str(folder / "home"), "MOODSTREAM_INTAKE_TOKEN": secret}
        env["MOODSTREAM_CONSOLE_DATABASE"] = options.database or ""
        writings = fill(broker.connection, options.cases)

        start = time.perf_counter()
        browser = stack.enter_context(signed_in_console(env, folder / "console", f"a{options.cases - 1}"))
        print(f"Read {options.cases:,} alerts and {writings:,} writings in {time.perf_counter() - start:.0f} s.\n")
        measure(browser, options.cases, f"Bearer {secret}")
        print(f"\nLoad average: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores.")


if __name__ == "__main__":
    main()
