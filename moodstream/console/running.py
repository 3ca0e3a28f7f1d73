"""What the requests of one running console share."""

from dataclasses import dataclass, field
from typing import Self

from django.http import HttpRequest

from moodstream.console.config import Config
from moodstream.console.feeds.alerts import alerts_feed
from moodstream.console.feeds.feed import Feed
from moodstream.console.feeds.writings import writings_feed
from moodstream.console.intake.sender import Sender
from moodstream.console.intake.slots import Slots
from streams.kafka.places import PlaceReader

# The server puts the console in each request's WSGI environment under this key.
KEY = "moodstream.console"


@dataclass(frozen=True)
class Running:
    config: Config
    alerts: Feed
    writings: Feed
    reader: PlaceReader
    sender: Sender
    slots: Slots = field(default_factory=Slots)

    @classmethod
    def of(cls, config: Config) -> Self:
        """Connects to nothing yet, so that the console starts while Kafka is away."""
        kafka = config.kafka
        return cls(config, alerts_feed(kafka), writings_feed(kafka), PlaceReader(kafka), Sender(kafka))

    def close(self) -> None:
        self.reader.close()
        self.sender.close()


def running(request: HttpRequest) -> Running:
    console: Running = request.META[KEY]
    return console
