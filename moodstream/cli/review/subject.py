from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

from typer import Argument, Option, Typer

from agents.defaults import DEFAULT_HOME
from moodstream.cli.options import Brokers, Home, Json, Prefix, Redis
from moodstream.errors import CommandError

if TYPE_CHECKING:
    from agents.store.store import Store

T = TypeVar("T")

subject = Typer(
    help="Look at one subject, end its cool-down, or erase it.", no_args_is_help=True, rich_markup_mode=None
)
Id = Annotated[str, Argument(metavar="ID", help="The subject, exactly as its writings and alerts spell it.")]


@subject.command()
def show(
    id: Id,
    text: Annotated[
        bool, Option("--text", help="Fetch the evidence's words from Kafka. Needs access to the writings topic.")
    ] = False,
    page: Annotated[Path | None, Option(metavar="FILE.html", help="Write a page, readable by you alone.")] = None,
    as_json: Json = False,
    brokers: Brokers = None,
    redis: Redis = None,
    prefix: Prefix = None,
) -> None:
    """Show a subject's series, its alerts and their evidence, and any follow-ups that were held back.

    \b
    Example:
      moodstream subject show subject42 --text --page subject42.html
    """
    from agents.admin import subjects
    from agents.settings import load_settings
    from moodstream.views import subject as subject_views
    from moodstream.views.pages import check_page_path
    from streams.kafka import evidence

    if page:
        check_page_path("--page", page)
    kafka = load_settings(brokers=brokers, prefix=prefix).kafka
    found = _with_store(redis, kafka.prefix, id, lambda store: subjects.read(store, id))
    words = None
    if text:
        fetched = evidence.fetch_evidence(kafka, found.alerts)
        words = {key: writing for key, writing in fetched.items() if writing.id not in found.deleted}
    if page:
        subject_views.write_page(page, found, words)
    if as_json:
        print(subject_views.as_json(found, words))
    else:
        print(f"Wrote {page}" if page else subject_views.as_text(found, words))


@subject.command()
def rearm(
    id: Id,
    condition: Annotated[str | None, Option(help="Only this condition. By default all.")] = None,
    redis: Redis = None,
    prefix: Prefix = None,
) -> None:
    """End a subject's cool-down, so that its next alert opens a new case and is no follow-up.

    \b
    Example:
      moodstream subject rearm subject42 --condition depression
    """
    from agents.admin import subjects
    from agents.settings import load_settings
    from moodstream.plain_text import printable
    from streams.conditions import condition_name

    name = condition and condition_name(condition)
    ended = _with_store(redis, load_settings(prefix=prefix).prefix, id, lambda store: subjects.rearm(store, id, name))
    print(printable(f"Rearmed {id} for {', '.join(ended)}." if ended else f"{id} had no cool-down to end."))


@subject.command()
def forget(
    id: Id, brokers: Brokers = None, redis: Redis = None, prefix: Prefix = None, home: Home = DEFAULT_HOME
) -> None:
    """Erase a subject from Redis and from the console, for good: a rebuild from the topics passes over it too.

    The console's database is erased at once if it is in the home or MOODSTREAM_CONSOLE_DATABASE names it. Any other
    console does so within a second, or when it next starts.

    Its writings and alerts stay in Kafka until their topics' retention removes them, and moodstream no longer shows or
    delivers them. If it writes again, it starts afresh, and so it does if its writings are replayed: take them out of
    the corpus too. The command fails if it finds no such subject, which usually means a misspelt ID.

    \b
    Example:
      moodstream subject forget subject42
    """
    from agents.admin import subjects
    from agents.settings import load_settings
    from moodstream.console.config import Config
    from moodstream.plain_text import printable

    config = Config.of(load_settings(brokers=brokers, prefix=prefix, home=home))
    held = _with_store(redis, config.kafka.prefix, id, lambda store: subjects.forget(store, config.kafka, id))
    if config.has_database:
        from moodstream.console.site import open_database

        with open_database(config):
            from moodstream.console.admin.subjects import erase_from_database
            from moodstream.console.database import audit

            held |= erase_from_database(config, audit.command_line(), id)
    rest = "What Kafka holds of it so far will not be counted, and goes with the topics' retention."
    if not held:
        raise CommandError(printable(f"Redis held nothing about {id}: check its spelling and the prefix. {rest}"))
    print(printable(f"Erased {id}. {rest}"))


def _with_store(redis: str | None, prefix: str, id: str, work: "Callable[[Store], Awaitable[T]]") -> T:
    import asyncio

    from agents.settings import load_settings
    from agents.store.store import open_store

    if id != id.encode(errors="replace").decode():
        raise CommandError("the subject is not valid UTF-8")

    async def connected() -> T:
        async with open_store(load_settings(redis_url=redis).redis_url, prefix) as store:
            return await work(store)

    return asyncio.run(connected())
