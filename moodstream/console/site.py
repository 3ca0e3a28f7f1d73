"""Setting Django up, and bringing the database to this release's layout."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import dj_database_url
import django
from django.conf import settings
from django.core.management import call_command
from django.db import Error, connection, connections
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from moodstream.console.config import LOOPBACK_NAMES, Config
from moodstream.errors import CommandError
from moodstream.services.server import private_folder
from streams.atomic import atomic_write

WRONG_PASSWORDS = 5
LOCKOUT = timedelta(minutes=15)
SHORTEST_PASSWORD = 12
_WEB = Path(__file__).with_name("web")


@contextmanager
def open_database(config: Config) -> Iterator[None]:
    """Creates or migrates the database. Inside the block, its failures become one line.

    Django takes its settings once, so one process can open only one console.
    """
    with FileLock(private_folder(config.folder) / "lock"):
        if not settings.configured:
            settings.configure(**django_settings(config))
            django.setup()
        with _explained():
            _migrate()
    try:
        with _explained():
            yield
    finally:
        connections.close_all()


def database_settings(config: Config) -> dict[str, Any]:
    kept_open = {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}
    if config.database_url is None:
        config.sqlite_file.touch(0o600)
        options = {
            # A position and its alerts are one commit. Erased rows are overwritten, and not just unlinked.
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON",
            # SQLite has no row locks. Taking the write lock at once gives what `select_for_update` does elsewhere.
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
        }
        return {"ENGINE": "django.db.backends.sqlite3", "NAME": config.sqlite_file, "OPTIONS": options} | kept_open
    try:
        found: dict[str, Any] = dict(dj_database_url.parse(config.database_url))
    except ValueError:
        found = {}
    if found.get("ENGINE") != "django.db.backends.postgresql" or not found["NAME"]:
        raise CommandError(
            "MOODSTREAM_CONSOLE_DATABASE must be postgresql://USER:PASSWORD@HOST/NAME, with the password "
            "percent-encoded; leave it unset for SQLite"
        )
    return found | kept_open | {"OPTIONS": {"connect_timeout": 5, **found.get("OPTIONS", {})}}


def django_settings(config: Config) -> dict[str, Any]:
    public = urlsplit(config.address)
    validation = "django.contrib.auth.password_validation"
    return {
        "SECRET_KEY": config.secret_key or _stored_key(config.folder / "secret-key"),
        "DATABASES": {"default": database_settings(config)},
        "DEFAULT_AUTO_FIELD": "django.db.models.BigAutoField",
        "INSTALLED_APPS": [
            "django.contrib.auth",
            "django.contrib.contenttypes",
            "django.contrib.humanize",
            "django.contrib.messages",
            "django.contrib.sessions",
            "axes",
            "moodstream.console.database.apps.Console",
        ],
        "MIDDLEWARE": [
            "django.middleware.security.SecurityMiddleware",
            "moodstream.console.web.middleware.guard",
            "django.contrib.sessions.middleware.SessionMiddleware",
            "django.middleware.csrf.CsrfViewMiddleware",
            "django.contrib.auth.middleware.AuthenticationMiddleware",
            "django.contrib.auth.middleware.LoginRequiredMiddleware",
            "django.contrib.messages.middleware.MessageMiddleware",
            "axes.middleware.AxesMiddleware",
        ],
        "ROOT_URLCONF": "moodstream.console.web.urls",
        "TEMPLATES": [
            {
                "BACKEND": "django.template.backends.django.DjangoTemplates",
                "DIRS": [_WEB / "templates"],
                "OPTIONS": {
                    "builtins": ["moodstream.console.web.filters", "django.contrib.humanize.templatetags.humanize"],
                    "context_processors": [
                        "django.template.context_processors.request",
                        "django.contrib.auth.context_processors.auth",
                        "django.contrib.messages.context_processors.messages",
                    ],
                },
            }
        ],
        "TIME_ZONE": "UTC",
        "USE_I18N": False,
        # The server sets up logging. Django's own would e-mail reports that hold local variables.
        "LOGGING_CONFIG": None,
        # Logins
        "AUTH_USER_MODEL": "console.Account",
        "AUTHENTICATION_BACKENDS": ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"],
        "AUTH_PASSWORD_VALIDATORS": [
            {"NAME": f"{validation}.MinimumLengthValidator", "OPTIONS": {"min_length": SHORTEST_PASSWORD}},
            {"NAME": f"{validation}.UserAttributeSimilarityValidator"},
            {"NAME": f"{validation}.CommonPasswordValidator"},
            {"NAME": f"{validation}.NumericPasswordValidator"},
        ],
        "LOGIN_URL": "sign-in",
        "LOGIN_REDIRECT_URL": "queue",
        "LOGOUT_REDIRECT_URL": "sign-in",
        "SESSION_COOKIE_AGE": 12 * 3600,
        "MESSAGE_STORAGE": "django.contrib.messages.storage.session.SessionStorage",
        # By name and not by address: behind a proxy all share one address, and a guesser can have many.
        "AXES_LOCKOUT_PARAMETERS": ["username"],
        "SILENCED_SYSTEM_CHECKS": ["axes.W006"],
        "AXES_USERNAME_CALLABLE": "moodstream.console.web.accounts.name_tried",
        "AXES_FAILURE_LIMIT": WRONG_PASSWORDS,
        "AXES_COOLOFF_TIME": LOCKOUT,
        "AXES_RESET_ON_SUCCESS": True,
        "AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT": False,
        "AXES_DISABLE_ACCESS_LOG": True,
        "AXES_LOCKOUT_TEMPLATE": "accounts/locked.html",
        # Cookies are shared by all ports of a host, so Django's usual names could collide with another program's.
        "SESSION_COOKIE_NAME": "moodstream-session",
        "CSRF_COOKIE_NAME": "moodstream-csrf",
        "CSRF_COOKIE_HTTPONLY": True,
        "CSRF_FAILURE_VIEW": "moodstream.console.web.problems.stale_form",
        # Hosts and TLS
        "ALLOWED_HOSTS": [*LOOPBACK_NAMES, f"[{name}]" if ":" in (name := public.hostname or "") else name],
        "CSRF_TRUSTED_ORIGINS": [f"{public.scheme}://{public.netloc}"],
        "SESSION_COOKIE_SECURE": config.secure,
        "CSRF_COOKIE_SECURE": config.secure,
        "SECURE_HSTS_SECONDS": 365 * 86_400 if config.secure else 0,
    }


def _stored_key(file: Path) -> str:
    if not file.exists():
        with atomic_write(file) as new:
            new.write(secrets.token_hex(32).encode())
    return file.read_text()


def _migrate() -> None:
    executor = MigrationExecutor(connection)
    loader = executor.loader
    if any(app == "console" and (app, name) not in loader.disk_migrations for app, name in loader.applied_migrations):
        raise CommandError("the console's database was written by a later release of moodstream: upgrade this one")
    if executor.migration_plan(loader.graph.leaf_nodes()):
        call_command("migrate", verbosity=0)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except Error as error:
        where = connection.settings_dict["NAME"] if connection.vendor == "sqlite" else "MOODSTREAM_CONSOLE_DATABASE"
        cause = str(error).partition("\n")[0]
        raise CommandError(f"cannot use the console's database ({where}): {cause}") from None
