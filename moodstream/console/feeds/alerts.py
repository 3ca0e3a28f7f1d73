"""The alerts topic into cases."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from moodstream.console.database.erased import Erased
from moodstream.console.feeds import erasures
from moodstream.console.feeds.feed import Feed
from moodstream.console.review.cases import file_alerts, unfiled
from streams.codec import arrival
from streams.errors import Malformed
from streams.kafka.connection import Kafka
from streams.kafka.control import AlertPlace, Control, control_reader, subject_digest
from streams.kafka.topics import ensure_topics
from streams.limits import MAX_ID_LENGTH

_log = logging.getLogger(__name__)


def alerts_feed(kafka: Kafka) -> Feed:
    @contextmanager
    def erasing() -> Iterator[Callable[[], None]]:
        """Reading the control topic after the poll finds every erasure that came before the polled alerts."""
        ensure_topics(kafka, only="control")
        applied: Control | None = None

        def apply_new() -> None:
            nonlocal applied
            if (control := controls.read()) is not applied:
                erasures.keep_up_with(control.erasures)
                applied = control

        with control_reader(kafka) as controls:
            yield apply_new

    return Feed(kafka, "alerts", _store, erasing)


def _store(records: Sequence[Any], topic_id: str) -> None:
    rows = []
    for record in records:
        try:
            row = unfiled(
                record.value, arrival(record.timestamp), AlertPlace(topic_id, record.partition, record.offset)
            )
            if len(row.alert_id) > MAX_ID_LENGTH:
                raise Malformed("bad_id", f"the id is over the limit of {MAX_ID_LENGTH} characters")
            rows.append(row)
        except Malformed as error:
            place = f"{record.topic}:{record.partition}:{record.offset}"
            _log.warning("%s is not an alert, and is skipped: %s", place, error)
    erased = Erased(subject_digest(row.alert.subject) for row in rows)
    file_alerts([row for row in rows if not erased.alert(row)])
