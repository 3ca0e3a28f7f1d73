"""Removing what has outlived its use: places that Kafka has dropped, ended sessions and, if asked, old cases."""

import logging
from datetime import timedelta
from threading import Event

from django.core.management import call_command
from django.db import Error, connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from moodstream.console.config import Config
from moodstream.console.database.models import AuditEntry, Case
from moodstream.console.database.positions import lock_positions
from moodstream.console.feeds.writings import prune
from streams.errors import StreamError
from streams.kafka import clients

_EVERY_SECONDS = 3600

_log = logging.getLogger(__name__)


def keep_tidy(config: Config, stop: Event) -> None:
    # The first wait lets the feeds create their topics.
    wait = 60
    while not stop.wait(wait):
        try:
            tidy(config)
        except (StreamError, Error) as error:
            _log.warning("Could not remove expired data (%s); trying again in an hour", type(error).__name__)
        finally:
            connection.close()
        wait = _EVERY_SECONDS


def tidy(config: Config) -> None:
    call_command("clearsessions")
    if config.keep_days is not None:
        _drop_cases(Case.objects.filter(closed__lt=timezone.now() - timedelta(days=config.keep_days)))
    with clients.consumer(config.kafka) as consumer:
        firsts = consumer.beginning_offsets(clients.partitions(consumer, config.kafka.topic("writings")), 10_000)
    prune({partition.partition: first for partition, first in firsts.items()})


def _drop_cases(old: QuerySet[Case]) -> None:
    while True:
        with transaction.atomic():
            lock_positions("alerts")
            cases = dict(old.select_for_update().values_list("pk", "digest")[:500])
            if not cases:
                return
            AuditEntry.objects.filter(digest__in=cases.values(), case_number__isnull=False).update(digest="")
            Case.objects.filter(pk__in=cases).delete()
