import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from getpass import getpass
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option, Typer

from agents.defaults import CONSOLE_PORT, DEFAULT_HOME
from moodstream.cli.options import Brokers, ConsoleUrl, Home, Prefix, Redis, with_option_groups
from moodstream.errors import CommandError

if TYPE_CHECKING:
    from moodstream.console.config import Config

console = Typer(rich_markup_mode=None)
users = Typer(help="Add and change the console's accounts.", no_args_is_help=True, rich_markup_mode=None)
console.add_typer(users, name="users")

Name = Annotated[str, Argument(metavar="NAME", help="What the person signs in with: a name or an e-mail address.")]


@dataclass(frozen=True)
class Database:
    """The options that say which SQLite file is meant, unless MOODSTREAM_CONSOLE_DATABASE names a PostgreSQL."""

    home: Home = DEFAULT_HOME
    prefix: Prefix = None

    @contextmanager
    def open(self, **flags: Any) -> Iterator["Config"]:
        from agents.settings import load_settings
        from moodstream.console.config import Config
        from moodstream.console.site import open_database

        config = Config.of(load_settings(home=self.home, prefix=self.prefix, **flags))
        with open_database(config):
            yield config


@console.callback(invoke_without_command=True, subcommand_metavar="[users ...]")
def serve(
    context: Context,
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 is any free port.")] = CONSOLE_PORT,
    host: Annotated[str, Option(metavar="ADDRESS", help="The address to listen on.")] = "127.0.0.1",
    console_url: ConsoleUrl = None,
    column: Annotated[
        list[str] | None,
        Option(metavar="PART=KEY", help="Where a platform's JSON has a part, as in --column subject=author.id."),
    ] = None,
    budget: Annotated[
        float | None,
        Option(envvar="MOODSTREAM_BUDGET", min=1e-6, max=1000, help="The workers' --budget, if set, for the figures."),
    ] = None,
    keep_days: Annotated[
        int | None, Option(min=1, max=36_500, metavar="DAYS", help="Delete cases closed this long ago [never].")
    ] = None,
    metrics_host: Annotated[str, Option(metavar="ADDRESS", help="The address for /metrics.")] = "127.0.0.1",
    metrics_port: Annotated[
        int | None, Option(min=0, max=65535, metavar="N", help="The port for /metrics [the one after --port].")
    ] = None,
    brokers: Brokers = None,
    redis: Redis = None,
    prefix: Prefix = None,
    home: Home = DEFAULT_HOME,
) -> None:
    """Serve the review console, and POST /writings once MOODSTREAM_INTAKE_TOKEN is set.

    It gathers alerts into cases for reviewers to decide. Its database is a SQLite file in the home, or the PostgreSQL
    that MOODSTREAM_CONSOLE_DATABASE names, and holds no writing's text.

    \b
    Examples:
      moodstream console users add maria --admin
      moodstream console
      moodstream console --column subject=author.id --column text=content --column bot=author.bot
    """
    if context.invoked_subcommand:
        # A flag given here would not reach the subcommand, which would then change another database.
        if any(getattr(context.get_parameter_source(name), "name", "") == "COMMANDLINE" for name in context.params):
            raise CommandError("put the options last, as in `moodstream console users list --home FOLDER`")
        return
    from agents.monitoring import logs
    from agents.settings import load_settings
    from moodstream.console.config import Config
    from moodstream.console.site import open_database
    from streams.corpus.readers.mapping import parse_columns

    settings = load_settings(
        brokers=brokers, redis_url=redis, prefix=prefix, home=home, console_url=console_url, budget=budget
    )
    flags = {"keep_days": keep_days, "metrics_host": metrics_host, "metrics_port": metrics_port}
    columns = parse_columns(column or [])
    logs.start("warning")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with _listen(host, port) as listener, suppress(KeyboardInterrupt):
        config = Config.of(settings, host=host, port=listener.getsockname()[1], columns=columns, **flags)
        with open_database(config):
            from moodstream.console import server

            server.serve(config, listener, lambda metrics: _greet(config, metrics))


@users.command()
@with_option_groups
def add(
    name: Name,
    database: Database,
    admin: Annotated[bool, Option("--admin", help="Make an administrator, and not a reviewer.")] = False,
) -> None:
    """Add an account. It asks for the password, or reads it from standard input."""
    with database.open():
        from moodstream.console.admin import accounts
        from moodstream.console.database import audit

        account = accounts.add(audit.command_line(), name, "administrator" if admin else "reviewer", _password())
    print(f"Added {account} as {'an administrator' if admin else 'a reviewer'}.")


@users.command()
@with_option_groups
def password(name: Name, database: Database) -> None:
    """Set an account's password. That ends its sessions and any lockout, and enables it if it was disabled."""
    with database.open():
        from moodstream.console.admin import accounts
        from moodstream.console.database import audit

        account = accounts.find(name)
        accounts.set_password(audit.command_line(), account, _password())
        if not account.is_active:
            accounts.set_active(audit.command_line(), account, True)
    print(f"Set the password of {account}.")


@users.command()
@with_option_groups
def disable(name: Name, database: Database) -> None:
    """Sign an account out, and keep it from signing in. Its verdicts and notes stay."""
    with database.open():
        from moodstream.console.admin import accounts
        from moodstream.console.database import audit

        accounts.set_active(audit.command_line(), account := accounts.find(name), False)
    print(f"Disabled {account}.")


@users.command("list")
@with_option_groups
def list_accounts(database: Database) -> None:
    """List the accounts and their roles."""
    with database.open():
        from moodstream.console.database.models import Account

        accounts = Account.objects.order_by("username")
        lines = [f"{one.username}\t{one.role}" + ("" if one.is_active else "\tdisabled") for one in accounts]
    print("\n".join(lines) or "There are no accounts.")


def _password() -> str:
    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    typed = getpass("Password: ")
    if getpass("Once more: ") != typed:
        raise CommandError("the two passwords differ")
    return typed


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise CommandError(f"cannot listen on {host}:{port} ({cause}): set --port or --host") from None


def _greet(config: "Config", metrics: str) -> None:
    from moodstream.console.database.models import Account

    lines = [f"The console is at {config.address}, and its metrics at {metrics}. Ctrl-C stops it."]
    if config.url:
        lines.append(f"It listens on {config.host}:{config.port}.")
    lines.append("POST /writings is " + ("on." if config.intake_token else "off until MOODSTREAM_INTAKE_TOKEN is set."))
    if not Account.objects.exists():
        lines.append("Nobody can sign in yet. Run: moodstream console users add NAME --admin")
    print("\n".join(lines), flush=True)
