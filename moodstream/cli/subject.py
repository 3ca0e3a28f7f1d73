from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

from typer import Argument, Option, Typer

from moodstream.cli.options import Brokers, Json, Prefix, Redis
from moodstream.errors import CommandError

if TYPE_CHECKING:
    from agents.store.store import Tables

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
    """Show a subject's series, its alerts and their evidence.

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
    found = _with_tables(redis, kafka.prefix, id, lambda tables: subjects.read(tables, id))
    words = evidence.fetch_evidence(kafka, found.alerts) if text else None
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
    """End a subject's cool-down, so that new evidence can raise an alert at once.

    \b
    Example:
      moodstream subject rearm subject42 --condition depression
    """
    from agents.admin import subjects
    from agents.settings import load_settings
    from moodstream.views.terminal import printable
    from streams.conditions import condition_name

    name = condition and condition_name(condition)
    ended = _with_tables(
        redis, load_settings(prefix=prefix).prefix, id, lambda tables: subjects.rearm(tables, id, name)
    )
    print(printable(f"Rearmed {id} for {', '.join(ended)}." if ended else f"{id} had no cool-down to end."))


@subject.command()
def forget(id: Id, brokers: Brokers = None, redis: Redis = None, prefix: Prefix = None) -> None:
    """Erase a subject from Redis, for good: a rebuild from the topic passes over its writings too.

    Its writings and alerts stay in Kafka until their topics' retention removes them. If it writes again, it starts
    afresh, and so it does if its writings are replayed: take them out of the corpus too.

    \b
    Example:
      moodstream subject forget subject42
    """
    from agents.admin import subjects
    from agents.settings import load_settings
    from moodstream.views.terminal import printable

    kafka = load_settings(brokers=brokers, prefix=prefix).kafka
    held = _with_tables(redis, kafka.prefix, id, lambda tables: subjects.forget(tables, kafka, id))
    done = f"Erased {id}." if held else f"Redis held nothing about {id}; check its spelling."
    print(printable(f"{done} What Kafka holds of it so far will not be counted, and goes with the topics' retention."))


def _with_tables(redis: str | None, prefix: str, id: str, work: "Callable[[Tables], Awaitable[T]]") -> T:
    import asyncio

    from agents.settings import load_settings
    from agents.store.store import open_tables

    if id != id.encode(errors="replace").decode():
        raise CommandError("the subject is not valid UTF-8")

    async def connected() -> T:
        async with open_tables(load_settings(redis_url=redis).redis_url, prefix) as tables:
            return await work(tables)

    return asyncio.run(connected())
