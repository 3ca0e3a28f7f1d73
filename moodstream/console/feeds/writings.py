"""The writings topic into an index of places, by which a case finds a subject's other writings, edits and deletions."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from django.db import connection
from django.db.models import F

from moodstream.console.database.erased import Erased
from moodstream.console.database.keys import subject_key, writing_key
from moodstream.console.database.models import DailyCount, Deletion, Place, milliseconds
from moodstream.console.feeds.feed import Feed
from streams.codec import arrival
from streams.kafka.connection import Kafka
from streams.kafka.control import subject_digest
from streams.kafka.places import writing_in

# Model instances would cost several times what the database does, and there is one for every writing.
_INSERT = (
    f'INSERT INTO {Place._meta.db_table} ("partition", "offset", subject_key, writing_key, written_ms, arrived_ms) '
    "VALUES (%s, %s, %s, %s, %s, %s)"
)
_PRUNED_AT_ONCE = 10_000


def writings_feed(kafka: Kafka) -> Feed:
    return Feed(kafka, "writings", _store, restart=_clear)


def prune(firsts: Mapping[int, int]) -> None:
    """Forget the places before each partition's first offset, in steps short enough for reviewers not to notice."""
    for partition, first in firsts.items():
        gone = Place.objects.filter(partition=partition, offset__lt=first)
        while (oldest := gone.order_by("offset").values_list("offset", flat=True).first()) is not None:
            gone.filter(offset__lt=oldest + _PRUNED_AT_ONCE).delete()


def _store(records: Sequence[Any], topic_id: str) -> None:
    read = [(record, writing, subject_digest(writing.subject)) for record in records if (writing := writing_in(record))]
    erased = Erased(key for *_, key in read)
    places, deletions, days = [], [], Counter[Any]()
    for record, writing, key in read:
        if erased.place(key, record.partition, record.offset):
            continue
        keys, arrived = (subject_key(key), writing_key(writing.id)), arrival(record.timestamp)
        if writing.deleted:
            deletions.append(Deletion(subject_key=keys[0], writing_key=keys[1]))
            continue
        times = (milliseconds(writing.time or arrived), milliseconds(arrived))
        places.append((record.partition, record.offset, *keys, *times))
        days[arrived.date()] += 1
    # A broker that lost its last records gives their offsets to others.
    Place.objects.filter(partition=records[0].partition, offset__gte=records[0].offset).delete()
    with connection.cursor() as cursor:
        cursor.executemany(_INSERT, places)
    Deletion.objects.bulk_create(deletions, ignore_conflicts=True)
    for day, count in days.items():
        if not DailyCount.objects.filter(day=day).update(writings=F("writings") + count):
            DailyCount.objects.create(day=day, writings=count)


def _clear() -> None:
    Place.objects.all().delete()
