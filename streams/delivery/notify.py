"""Paging through Apprise: Slack, PagerDuty, e-mail and the rest. A message holds no text and no subject's name."""

import logging
import re
from collections.abc import Callable
from urllib.parse import quote

from apprise import Apprise, NotifyFormat, NotifyType

from streams.delivery.web import TemporaryFailure, retrying
from streams.errors import StreamError
from streams.kafka.alerts import Deliver
from streams.records import Alert

# Apprise logs URLs and replies, and either can hold a token.
logging.getLogger("apprise").propagate = False
logging.getLogger("apprise").addHandler(logging.NullHandler())


def message(alert: Alert, console_url: str) -> tuple[str, str]:
    """The title and the body. The link names the alert's id, which is a hash, and the console finds its case."""
    # Chats read markup and mentions, and the condition came from the topic.
    condition = re.sub(r"[^\w-]+", " ", alert.condition)[:64]
    title = f"{alert.urgency.capitalize()} {'follow-up' if alert.follows else 'alert'}: {condition}"
    return title, f"Please review: {console_url}/alerts/{quote(alert.id, safe='')}"


def notifier(url: str, name: str, console_url: str, warn: Callable[[str], None], give_up: float | None) -> Deliver:
    """A `deliver` for `follow_alerts`, which returns True only once the service has taken the message.

    `name` stands for the receiver in messages, since its URL is a secret. Apprise does not say whether a refusal will
    pass, so every one is tried again. `deliver` raises `StreamError` after `give_up` seconds.
    """
    service = Apprise.instantiate(url)
    if service is None:
        raise StreamError(f"{name} is not a URL that Apprise knows: docs/alerts.md has examples")
    # With `optional=yes`, Apprise would report a refusal as a success.
    service.optional = False
    name, pager = f"{name} ({service.service_name})", Apprise(service)

    def send(alert: Alert, is_erased: Callable[[], bool]) -> bool:
        if is_erased():
            return False
        title, body = message(alert, console_url)
        # PagerDuty takes a failure as critical, which wakes someone, and information as low in urgency.
        kind = NotifyType.FAILURE if alert.urgency == "urgent" else NotifyType.INFO
        if result := pager.notify(body, title, notify_type=kind, body_format=NotifyFormat.TEXT):
            return True
        # Of what Apprise logged, only the status is sure to hold no secret.
        status = re.search(r"error=(\d{3})\b", " ".join(entry.message for entry in result.logs()))
        raise TemporaryFailure(f"{name} did not take alert {alert.id}" + (f" (HTTP {status[1]})" if status else ""))

    def deliver(alert: Alert, is_erased: Callable[[], bool]) -> bool:
        tries = retrying(give_up, lambda failure, pause: warn(f"{failure}; trying again in {pause:.1f} s"))
        try:
            return tries(send, alert, is_erased)
        except TemporaryFailure as failure:
            raise StreamError(f"{failure}: the next run starts with it") from None

    return deliver
