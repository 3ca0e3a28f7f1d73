from typing import Annotated

from typer import Option

from moodstream.cli.corpus import CorpusOptions, CorpusPath, open_corpus
from moodstream.cli.options import Brokers, Prefix, with_option_groups


@with_option_groups
def replay(
    corpus: CorpusPath,
    speed: Annotated[
        float | None,
        Option(min=0.001, metavar="FACTOR", help="Send by time, this many times as fast: 86400 is a day a second."),
    ] = None,
    timeout: Annotated[
        float | None,
        Option(
            min=1, max=86_400, metavar="SECONDS", help="How long Kafka may take to confirm a writing. By default 60."
        ),
    ] = None,
    *,
    reading: CorpusOptions,
    brokers: Brokers = None,
    prefix: Prefix = None,
) -> None:
    """Send a corpus to the writings topic, for the workers to score.

    Writings go round by round, as in the eRisk lab: every subject's first, then every subject's second. The command
    succeeds only if Kafka confirms them all. Replaying a file again is safe, since a writing sent twice counts once. On
    standard input, a writing with neither id nor time is new each time.

    \b
    Examples:
      moodstream replay erisk-2019.zip
      moodstream replay posts.csv --speed 3600
      tail -f posts.jsonl | moodstream replay -
    """
    from agents.settings import load_settings
    from moodstream.views.terminal import note, watch
    from streams.corpus.tally import counted
    from streams.kafka.replay import replay as send

    kafka, confirmed = load_settings(brokers=brokers, prefix=prefix).kafka, 0

    def advance(count: int) -> None:
        nonlocal confirmed
        confirmed += count

    with open_corpus(corpus, reading, deletions=True) as writings:
        with watch(lambda: ("Sent", confirmed, None if writings.live else writings.tally.writings)):
            send(kafka, writings, speed, timeout, advance)
        note(f"Sent {counted(confirmed, 'writing')} to {kafka.topic('writings')}.")
