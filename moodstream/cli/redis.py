"""`moodstream redis`: the state in Redis as a whole."""

from typing import Annotated

from typer import Option, Typer

from moodstream.cli.options import Prefix, Redis
from moodstream.errors import CommandError

redis = Typer(help="Move the state in Redis to another server or to a cluster.", no_args_is_help=True)


@redis.command()
def move(
    target_url: Annotated[
        str | None,
        Option(
            "--to",
            envvar="MOODSTREAM_REDIS_TARGET",
            metavar="URL",
            help="The Redis to move to. Give a URL with a password by the variable.",
        ),
    ] = None,
    source_url: Redis = None,
    prefix: Prefix = None,
) -> None:
    """Copy every subject, position and unsent alert to another Redis. Stop the workers first.

    The source is left as it is. If the command is interrupted, run it again.

    \b
    Example:
      moodstream redis move --to redis+cluster://node-1:6379,node-2:6379
    """
    import asyncio

    from agents.admin import moving
    from agents.settings import load_settings
    from agents.store.store import open_store
    from moodstream.views.terminal import progress

    settings = load_settings(redis_url=source_url, redis_target_url=target_url, prefix=prefix)
    if not (target_url := settings.redis_target_url):
        raise CommandError("name the Redis to move to, with --to or MOODSTREAM_REDIS_TARGET")

    async def connected() -> None:
        async with (
            open_store(settings.redis_url, settings.prefix) as source,
            open_store(target_url, settings.prefix, as_target=True) as target,
        ):
            with progress("Copying subjects, and then checking them") as advance:
                subjects = await moving.move(source, target, advance)
        done = "This state has been moved already" if subjects is None else f"Moved {subjects:,} subjects"
        print(
            f"{done} to {target.address}. Set MOODSTREAM_REDIS to its URL everywhere, and start the workers.\n"
            f"Then delete the keys {source.prefix}:* at {source.address}, which erasures no longer reach."
        )

    asyncio.run(connected())
