"""For developers: `python -m moodstream.console.database` writes the migration for a change to the tables."""

from pathlib import Path
from tempfile import TemporaryDirectory

from django.core.management import call_command

from moodstream.console.config import Config
from moodstream.console.site import open_database
from streams.kafka.connection import Kafka

if __name__ == "__main__":
    with TemporaryDirectory() as home, open_database(Config(Path(home), Kafka())):
        call_command("makemigrations", "console", include_header=False)
