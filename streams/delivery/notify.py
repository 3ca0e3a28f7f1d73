"""Paging through Apprise: Slack, PagerDuty, e-mail and the rest. A message holds no text and no subject's name."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import NamedTuple
from urllib.parse import quote

from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType

from streams.delivery.web import TemporaryFailure, persist
from streams.errors import StreamError
from streams.records import Alert

# How many conditions a summary names for each urgency, and how many urgent alerts it links to. PagerDuty takes 1,024
# characters.
_LISTED = 5
# Of what Apprise logs, only an HTTP or SMTP status and the system's name for a failure are sure to hold no secret.
_CAUSES = {
    r"error=(\d{3})\b": "HTTP {}",
    r"\((\d{3}), b['\"]": "SMTP {}",
    r"(Connection refused|timed out|certificate verify failed|STARTTLS extension not supported)": "{}",
}

# Apprise logs URLs and replies, and either can hold a token, so its lines reach no log. It gives the cause of an SMTP
# failure only at DEBUG.
logging.getLogger("apprise").setLevel(logging.DEBUG)
logging.getLogger("apprise").propagate = False
logging.getLogger("apprise").addHandler(logging.NullHandler())


class Message(NamedTuple):
    title: str
    body: str
    urgent: bool


def message(alert: Alert, console_url: str) -> Message:
    title = f"{alert.urgency.capitalize()} {'follow-up' if alert.follows else 'alert'}: {_condition(alert)}"
    return Message(title, f"Please review: {_link(alert, console_url)}", alert.urgency == "urgent")


def summary(waiting: Sequence[tuple[Alert, datetime]], console_url: str) -> Message:
    """One message for many alerts, which come oldest first. It is urgent if any of them is."""
    lines = [f"They were raised from {waiting[0][1]:%Y-%m-%d %H:%M} to {waiting[-1][1]:%Y-%m-%d %H:%M} UTC."]
    for urgency in ("urgent", "routine"):
        if counts := Counter(_condition(alert) for alert, _ in waiting if alert.urgency == urgency):
            listed = ", ".join(f"{count:,} {name}" for name, count in counts.most_common(_LISTED))
            lines.append(f"{urgency.capitalize()}: {listed}{' and others' if len(counts) > _LISTED else ''}.")
    lines.append(f"Please review the queue: {console_url}/")
    urgent = [(alert, raised) for alert, raised in reversed(waiting) if alert.urgency == "urgent"]
    lines += [f"Urgent at {at:%Y-%m-%d %H:%M}: {_link(alert, console_url)}" for alert, at in urgent[:_LISTED]]
    return Message(f"Summary of {len(waiting):,} alerts, {len(urgent):,} urgent", "\n".join(lines), bool(urgent))


class Pager:
    """One receiver. `deliver` and `summarize` are for `follow_alerts`, and return True only once it has the message.

    `name` stands for the receiver in messages, since its URL is a secret. Apprise does not say whether a refusal will
    pass, so every one is tried again. Both methods raise `StreamError` after `give_up` seconds.
    """

    def __init__(
        self, url: str, name: str, console_url: str, most_pages: int, warn: Callable[[str], None], give_up: float | None
    ) -> None:
        asset = AppriseAsset(app_id="moodstream", app_desc="moodstream", image_url_mask="", image_url_logo="")
        service = Apprise.instantiate(url, asset)
        if service is None:
            raise StreamError(f"{name} is not a URL that Apprise knows: docs/alerts.md has examples")
        # With `optional=yes`, Apprise would report a refusal as a success. Its own retries would count as recipients.
        service.optional, service.retry = False, 0
        if getattr(service, "invalid_targets", None):
            raise StreamError(f"{name} has a recipient that is not a valid address")
        if len(service) > 1 or getattr(service, "cc", None) or getattr(service, "bcc", None):
            # Apprise reports them as one, so each try for one that refuses would page all the others again.
            raise StreamError(f"{name} has several recipients: give each a URL of its own, or use a mailing list")
        self._apprise, self._name = Apprise(service), f"{name} ({service.service_name})"
        self._console_url, self._most_pages, self._warn, self._give_up = console_url, most_pages, warn, give_up

    def deliver(self, alert: Alert, is_erased: Callable[[], bool]) -> bool:
        page = message(alert, self._console_url)
        return persist(lambda: not is_erased() and self._send(page, f"alert {alert.id}"), self._give_up, self._warn)

    def summarize(self, waiting: Sequence[tuple[Alert, datetime]]) -> bool:
        if len(waiting) <= self._most_pages:
            return False
        page, what = summary(waiting, self._console_url), f"one summary of {len(waiting):,} waiting alerts"
        persist(lambda: self._send(page, what), self._give_up, self._warn)
        self._warn(f"{self._name} was sent {what}")
        return True

    def _send(self, page: Message, what: str) -> bool:
        # PagerDuty takes a failure as critical, which wakes someone, and information as low in urgency.
        kind = NotifyType.FAILURE if page.urgent else NotifyType.INFO
        result = self._apprise.notify(page.body, page.title, kind, NotifyFormat.TEXT, log_level=logging.DEBUG)
        if result:
            return True
        logged = " ".join(entry.message for entry in result.logs())
        causes = (f" ({form.format(found[1])})" for sign, form in _CAUSES.items() if (found := re.search(sign, logged)))
        raise TemporaryFailure(f"{self._name} did not take {what}{next(causes, '')}")


def _condition(alert: Alert) -> str:
    """Chats read markup and mentions, and the condition came from the topic."""
    return re.sub(r"[^\w-]+", " ", alert.condition)[:64]


def _link(alert: Alert, console_url: str) -> str:
    """It names the alert's id, which is a hash, and the console finds its case."""
    return f"{console_url}/alerts/{quote(alert.id, safe='')}"
