import signal
import sys
from collections.abc import Generator
from contextlib import ExitStack, closing, suppress
from functools import partial
from hashlib import sha256
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from moodstream.cli.options import Brokers, ConsoleUrl, Json, Prefix
from streams.conditions import condition_names

if TYPE_CHECKING:
    from streams.records import Alert


def _print_new_secret(asked: bool) -> None:
    if asked:
        from streams.delivery.webhook import new_secret

        print(new_secret())
        raise Exit


def alerts(
    from_beginning: Annotated[
        bool, Option("--from-beginning", help="Start at the oldest alert, not the next.")
    ] = False,
    until_idle: Annotated[
        float | None, Option(min=0, metavar="SECONDS", help="Stop once all is read and nothing has come for this long.")
    ] = None,
    condition: Annotated[list[str] | None, Option(metavar="NAME", help="Only this condition. May be repeated.")] = None,
    urgent: Annotated[bool, Option("--urgent", help="Only urgent alerts.")] = False,
    notify: Annotated[
        list[str] | None,
        Option(
            envvar="MOODSTREAM_NOTIFY",
            metavar="URL",
            help="Page this Apprise URL for each alert, at least once: Slack, PagerDuty, e-mail and others. "
            "May be repeated. The URL is a secret, so prefer MOODSTREAM_NOTIFY.",
        ),
    ] = None,
    most_pages: Annotated[
        int, Option(min=1, metavar="N", help="When more alerts than this wait for a --notify URL, send one summary.")
    ] = 10,
    console_url: ConsoleUrl = None,
    group: Annotated[
        str | None,
        Option(metavar="NAME", help="Resume where this group stopped. A new one starts at the oldest alert."),
    ] = None,
    webhook: Annotated[
        str | None,
        Option(
            envvar="MOODSTREAM_WEBHOOK",
            metavar="URL",
            help="POST each alert here, at least once, signed with MOODSTREAM_WEBHOOK_SECRET.",
        ),
    ] = None,
    give_up: Annotated[
        float | None, Option(min=0, metavar="SECONDS", help="Fail after retrying one alert this long [never].")
    ] = None,
    allow_http: Annotated[bool, Option("--allow-http", help="Let the webhook be http:// on another host.")] = False,
    new_secret: Annotated[
        bool,
        Option("--new-secret", callback=_print_new_secret, help="Print a new MOODSTREAM_WEBHOOK_SECRET, and exit."),
    ] = False,
    as_json: Json = False,
    brokers: Brokers = None,
    prefix: Prefix = None,
) -> None:
    """Follow the alerts topic, as a table or as JSON Lines, or deliver it to pagers and a webhook.

    Each row ends with the subject's recent moods, oldest first. An alert that was published twice is shown once, and
    one that `subject forget` has erased is withheld. `moodstream subject show ID` gives the evidence behind an alert.

    \b
    Examples:
      moodstream alerts --condition self-harm
      moodstream alerts --from-beginning --until-idle 2 --json
      moodstream alerts --urgent --notify pagerduty://INTEGRATION_KEY@API_KEY
      moodstream alerts --group triage --webhook https://triage.example.org/alerts
    """
    from agents.settings import load_settings
    from moodstream.views.terminal import note, print_alerts
    from streams.delivery.fan_out import side_by_side
    from streams.kafka.alerts import follow_alerts

    settings = load_settings(brokers=brokers, prefix=prefix, console_url=console_url, webhook=webhook, notify=notify)
    kafka, webhook = settings.kafka, settings.webhook
    conditions = condition_names(condition)
    if conditions:
        _note_unusual(conditions)
    follow = partial(
        follow_alerts,
        kafka,
        from_beginning=from_beginning,
        until_idle=until_idle,
        conditions=conditions,
        urgent=urgent,
        warn=note,
    )

    def own_group(kind: str, url: str) -> str:
        """Two receivers that shared a group would each get only some of the alerts."""
        filters = (conditions, "urgent") if urgent else (conditions,)
        return f"{kind}-{sha256(repr((url, *filters)).encode()).hexdigest()[:12]}"

    # Stopping by either signal saves the group's position.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        followers: list[Generator[Alert, None, None]] = []
        for number, url in enumerate(dict.fromkeys(settings.notify), 1):
            from moodstream.console.config import Config
            from streams.delivery.notify import Pager

            pager = Pager(url, f"--notify number {number}", Config.of(settings).address, most_pages, note, give_up)
            name = own_group(group or "notify", url)
            followers.append(follow(group=name, deliver=pager.deliver, summarize=pager.summarize))
        if settings.notify and not settings.console_url:
            note("The links in these pages work on this machine only: set MOODSTREAM_CONSOLE_URL for others.")
        if webhook is not None:
            from streams.delivery.webhook import open_webhook

            deliver = stack.enter_context(open_webhook(webhook, settings.webhook_secret, note, give_up, allow_http))
            followers.append(follow(group=own_group("webhook", webhook) if group is None else group, deliver=deliver))
        following = side_by_side(followers, note) if len(followers) > 1 else (followers or [follow(group=group)])[0]
        stack.enter_context(closing(following))
        if sys.stderr.isatty():
            note(f"Following {kafka.topic('alerts')}; Ctrl-C stops.")
        if not print_alerts(following, as_json):
            asked = f" for {', '.join(conditions)}" if conditions else ""
            note(f"No {'' if from_beginning else 'new '}{'urgent ' if urgent else ''}alerts{asked}.")


def _note_unusual(conditions: list[str]) -> None:
    """A misspelt condition would match no alert. It is not refused, since a trained bundle may name any condition."""
    from model_store.bundle import BUILT_IN, open_bundle
    from moodstream.views.terminal import note

    usual = open_bundle(BUILT_IN).manifest.conditions
    for name in conditions:
        if name not in usual:
            note(f"{name!r} is none of {', '.join(usual)}: check its spelling, unless you trained a bundle for it.")
