"""Paging by e-mail, through an SMTP server on loopback that wants STARTTLS and a login."""

import ssl
from email import message_from_bytes, policy

import pytest
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from apprise.plugins.email import NotifyEmail
from msgspec.structs import replace

from moodstream.services.server import free_ports
from streams.delivery.notify import Pager
from streams.errors import StreamError
from tests.streams.samples import alert

URGENT = replace(alert("a2", "sam-the-subject", "self-harm"), urgency="urgent")


class Mailbox:
    def __init__(self):
        self.port, self.taken = free_ports(1)[0], []

    def pager(self, to="oncall@example.org", password="a-secret"):
        url = f"mailtos://pager:{password}@127.0.0.1:{self.port}?from=moodstream@example.org&to={to}"
        return Pager(url, "it", "https://review.example.org", most_pages=10, warn=print, give_up=0)

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("left@"):
            return "550 No such person"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.taken.append(envelope)
        return "250 OK"


@pytest.fixture
def mailbox(tmp_path, monkeypatch):
    authority, tls, mailbox = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), Mailbox()
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    monkeypatch.setattr(NotifyEmail, "request_rate_per_sec", 0)
    server = Controller(
        mailbox,
        "127.0.0.1",
        mailbox.port,
        ready_timeout=60,
        server_hostname="localhost",
        tls_context=tls,
        require_starttls=True,
        auth_required=True,
        authenticator=lambda *given: AuthResult(success=given[-1].password == b"a-secret", handled=False),
    )
    server.start()
    yield mailbox
    server.stop()


def test_a_mail_has_the_urgency_the_condition_and_a_link_in_plain_text_and_no_name(mailbox):
    assert mailbox.pager().deliver(URGENT, lambda: False)
    (envelope,) = mailbox.taken
    mail = message_from_bytes(envelope.content, policy=policy.default)
    assert envelope.rcpt_tos == ["oncall@example.org"]
    assert (mail["From"], mail["Subject"]) == ("moodstream@example.org", "Urgent alert: self-harm")
    assert mail.get_content_type() == "text/plain"
    assert mail.get_content().strip() == "Please review: https://review.example.org/alerts/a2"
    assert b"sam-the-subject" not in envelope.content


def test_a_mail_that_is_not_taken_says_why_without_the_password(mailbox, monkeypatch):
    def failure(**options):
        with pytest.raises(StreamError, match="did not take alert a2") as raised:
            mailbox.pager(**options).deliver(URGENT, lambda: False)
        assert "secret" not in str(raised.value)
        return str(raised.value)

    assert "SMTP 535" in failure(password="another-secret")
    assert "SMTP 550" in failure(to="left@example.org")
    monkeypatch.delenv("SSL_CERT_FILE")
    assert "certificate verify failed" in failure()
    assert not mailbox.taken


@pytest.mark.parametrize("other", [",left@example.org", "&cc=left@example.org", "&bcc=left@example.org", ",left@"])
def test_a_url_has_one_recipient_so_that_retries_for_one_cannot_flood_another(other):
    with pytest.raises(StreamError, match="recipient"):
        Mailbox().pager(to=f"oncall@example.org{other}")
