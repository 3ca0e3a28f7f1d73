"""`moodstream services`: Kafka and Redis on this machine."""

import shlex
import sys

from typer import Typer

from agents.defaults import DEFAULT_HOME
from moodstream.cli.options import Home

services = Typer(
    help="""Run Apache Kafka and Redis on this machine, without Docker or root.

    They listen on free ports of loopback, demand generated passwords, and keep their data under MOODSTREAM_HOME.

    \b
    Example:
      moodstream services up
      eval "$(moodstream services env)"
      moodstream worker
    """,
    no_args_is_help=True,
)


@services.command()
def up(home: Home = DEFAULT_HOME) -> None:
    """Start Kafka and Redis in the background.

    What is not on the PATH (Java, Maven, Redis) is installed into a cache folder the first time.
    """
    from moodstream.services import local

    addresses = local.up(home)
    print(
        f"Kafka is on 127.0.0.1:{addresses.kafka_port} and Redis on 127.0.0.1:{addresses.redis_port}.\n"
        'Point this shell at them with: eval "$(moodstream services env)"',
        file=sys.stderr,
    )


@services.command()
def down(home: Home = DEFAULT_HOME) -> None:
    """Stop Kafka and Redis. Their data stays, for the next `up`."""
    from moodstream.services import local

    stopped = local.down(home)
    print(f"Stopped. The data stays in {home / 'services'}." if stopped else "Nothing was running.", file=sys.stderr)


@services.command()
def env(home: Home = DEFAULT_HOME) -> None:
    """Print the `export` lines that point other commands at them.

    The lines hold both servers' passwords. Use them as: eval "$(moodstream services env)"
    """
    from moodstream.services import local

    for name, value in local.variables(home).items():
        print(f"export {name}={shlex.quote(value)}")
