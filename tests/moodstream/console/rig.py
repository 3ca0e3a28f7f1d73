"""Putting writings and alerts on the topics as a platform and a worker would, and using the console as a person."""

import re
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import count

import pytest
from django.contrib.auth.hashers import make_password
from django.test import Client
from lxml import html

from moodstream.console import server
from moodstream.console.database.models import Account, Case, FiledAlert
from moodstream.console.database.positions import read_positions
from moodstream.console.running import KEY, Running
from moodstream.services.server import Server
from streams.codec import encode
from streams.kafka import clients
from streams.kafka.control import subject_digest
from streams.kafka.topics import ensure_topics
from streams.records import Alert, Evidence, Writing
from tests.commands import MOODSTREAM, eventually

PASSWORD = "a long enough password"
START = datetime(2025, 3, 1, 9, tzinfo=UTC)
# For tests of what does not depend on the database.
on_sqlite = pytest.mark.parametrize("engine", ["sqlite"])
# For those that start processes, which `make test` runs on one database only.
slow_on_postgresql = pytest.mark.parametrize("engine", ["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])


class Rig:
    def __init__(self, config, stack):
        self.config, self.kafka, self.stack = config, config.kafka, stack
        self._numbers, self._ends = count(1), {}
        self.console = Running.of(config)
        stack.callback(self.console.close)
        self._feeds = stack.enter_context(ExitStack())

    @cached_property
    def producer(self):
        ensure_topics(self.kafka, partitions=2, only=("writings", "alerts", "control"))
        return self.stack.enter_context(clients.producer(self.kafka))

    def send(self, kind, value, key="", partition=None):
        sent = self.producer.send(self.kafka.topic(kind), value, key.encode(), partition=partition).get(30)
        self._ends[kind, sent.partition] = sent.offset + 1
        return f"{sent.topic}:{sent.partition}:{sent.offset}"

    def write(self, subject, text, id=None, partition=None, **fields):
        """Each is dated an hour after the one before."""
        number = next(self._numbers)
        writing = Writing(subject, text, id or f"w{number}", **{"time": START + timedelta(hours=number)} | fields)
        place = self.send("writings", encode(writing), subject, partition)
        return Evidence(writing.id, writing.time, place, 0.9)

    def delete(self, subject, id, partition=None):
        self.write(subject, "", id, partition, deleted=True)

    def alert(self, subject, *evidence, condition="self-harm", **fields):
        number = next(self._numbers)
        usual = {"id": f"alert{number}", "time": START, "writing_id": "w", "writings_seen": 7, "probability": 0.9}
        usual |= {"moods": (0.1, 0.2, 0.9), "decider": "sequential", "model": "builtin@1"}
        alert = Alert(subject=subject, condition=condition, evidence=evidence, **usual | fields)
        self.send("alerts", encode(alert), subject)
        return alert

    def case(self, subject, text="Nothing helps any more and I am so tired of it all.", **fields):
        """A new alert on a new writing, once the console has it."""
        self.alert(subject, self.write(subject, text), **fields)
        self.settle()
        return case_of(subject)

    def start(self, **changes):
        """Runs the feeds in this process."""
        self.producer  # noqa: B018 (it creates the topics)
        self.console = self._feeds.enter_context(server.started(replace(self.config, **changes)))
        return self

    def stop(self):
        self._feeds.close()

    def reconnect(self):
        """A producer remembers its topics' partitions and sequence numbers."""
        del self.producer
        self._ends.clear()

    def settle(self):
        """Waits until the database has all that was sent."""
        for (kind, partition), end in self._ends.items():
            eventually(lambda kind=kind, at=partition, end=end: read_positions(kind).get(at, 0) >= end, 60)

    def visitor(self, **options):
        return Client(**{KEY: self.console, "HTTP_HOST": "127.0.0.1"} | options)

    def person(self, name, role="reviewer"):
        client = self.visitor()
        client.account = account(name, role)
        client.force_login(client.account, "django.contrib.auth.backends.ModelBackend")
        return client

    def process(self, env, folder, *flags):
        """The real command, started. Its `url` and `metrics` are set."""
        self.producer  # noqa: B018

        def addresses():
            return re.findall(r"(?:is|metrics) at (http\S+?)[,.]\s", console.log.read_text())[-2:]

        command = [*MOODSTREAM, "console", "--port", "0", *flags]
        console = Server("The console", command, folder, lambda: len(addresses()) == 2, env)
        self.stack.enter_context(console)
        console.url, console.metrics = addresses()
        return console


def account(name, role="reviewer", hasher="default"):
    """The tests' own process hashes quickly. For an account of the real command, name one of Django's usual hashers."""
    return Account.objects.create(username=name, role=role, password=make_password(PASSWORD, hasher=hasher))


def case_of(subject):
    return Case.objects.get(digest=subject_digest(subject))


def parsed(response):
    return html.fromstring(response.content.decode())


def said(response, selector="main"):
    """The text of each match, as a reader sees it."""
    return [" ".join(element.text_content().split()) for element in parsed(response).cssselect(selector)]


def act(person, case, action, **fields):
    """Presses a button on a page that shows the case as it is now."""
    newest = FiledAlert.objects.filter(case=case).latest("pk").pk
    return person.post(f"/cases/{case.pk}", {"action": action, "seen": newest} | fields)
