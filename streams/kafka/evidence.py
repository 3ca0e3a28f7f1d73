"""The words behind an alert, fetched from the writings topic by someone whose Kafka login may read it."""

from collections.abc import Iterable

from streams.kafka.connection import Kafka
from streams.kafka.places import PlaceReader, parse_place
from streams.records import Alert, Writing


def fetch_evidence(kafka: Kafka, alerts: Iterable[Alert]) -> dict[str, Writing]:
    """The writings by their evidence's `place`, since edits share an id. What Kafka no longer holds is left out."""
    wanted = {evidence.place: (alert.subject, evidence.id) for alert in alerts for evidence in alert.evidence}
    with PlaceReader(kafka) as reader, reader.snapshot() as topic:
        found = topic.read(at for place in wanted if (at := parse_place(place, topic.topic)))
    # In a topic that was created again, the same place holds someone else's words.
    return {one.place: one for one in found.values() if (one.subject, one.id) == wanted.get(one.place)}
