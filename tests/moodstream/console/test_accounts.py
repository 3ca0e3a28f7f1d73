"""Who gets in, and to what."""

import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from threading import Barrier

import pytest
from axes.models import AccessAttempt
from django.db import connection
from django.db.models import F

from agents.settings import load_settings
from moodstream.console.config import Config
from moodstream.console.database.models import Account, AuditEntry
from moodstream.console.site import WRONG_PASSWORDS, django_settings
from moodstream.console.web.urls import urlpatterns
from moodstream.errors import CommandError
from tests.commands import MOODSTREAM
from tests.moodstream.console.rig import PASSWORD, account, on_sqlite, parsed, said

PUBLIC = {"/sign-in", "/welcome/1/1", "/healthz", "/writings", "/openapi.json"}
ADMINISTRATORS = ["/figures", "/subjects", "/audit", "/people"]


def sign_in(visitor, name, password=PASSWORD, **more):
    return visitor.post("/sign-in", {"username": name, "password": password}, **more)


@on_sqlite
def test_every_page_needs_a_login_and_some_an_administrator(rig):
    rig.start().case("sam")
    paths = {"/" + "/".join("1" if "<" in part else part for part in str(p.pattern).split("/")) for p in urlpatterns}
    for path in paths - PUBLIC:
        for response in (rig.visitor().get(path), rig.visitor().post(path)):
            assert response.url.startswith("/sign-in?next="), path
    ann, boss = rig.person("ann"), rig.person("boss", "administrator")
    for path in ADMINISTRATORS:
        assert (ann.get(path).status_code, boss.get(path).status_code) == (403, 200)
    assert ann.post("/subjects", {"subject": "sam", "action": "erase_for_good"}).status_code == 403
    assert ann.post("/people", {"name": "boss", "action": "disable"}).status_code == 403


@on_sqlite
def test_another_site_can_neither_post_nor_borrow_the_address(rig):
    account("ann")
    assert sign_in(rig.visitor(enforce_csrf_checks=True), "ann").status_code == 403
    assert rig.visitor(HTTP_HOST="elsewhere.example").get("/sign-in").status_code == 400
    headers = rig.visitor().get("/sign-in").headers
    assert "default-src 'none'" in headers["Content-Security-Policy"] and headers["Cache-Control"] == "no-store"
    assert sign_in(rig.visitor(), "ann", QUERY_STRING="next=https://elsewhere.example/").url == "/"


def test_there_is_no_default_account_and_guessing_is_cut_short(rig):
    assert "no accounts yet" in said(rig.visitor().get("/sign-in"))[0]
    account("ann"), account("bob")
    for number, name in enumerate(["ann", "Ann", " ANN", "ａnn", "ann"][:WRONG_PASSWORDS]):
        sign_in(rig.visitor(REMOTE_ADDR=f"192.0.2.{number}"), name, f"a secret guess {number}")
    assert sign_in(rig.visitor(), "ann").status_code == 429
    assert sign_in(rig.visitor(), "Bob").status_code == 302
    assert sign_in(rig.visitor(), "b\0b", "a\0").status_code == 200
    assert AuditEntry.objects.filter(actor="ann", action="locked_out").count() == 1
    assert "secret" not in str(list(AccessAttempt.objects.values()))
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=16))
    assert sign_in(rig.visitor(), "ann").status_code == 302


@on_sqlite
def test_guesses_that_are_sent_together_get_no_more_tries(rig, monkeypatch):
    account("ann")
    checked, together = [], Barrier(12)

    def slow_and_wrong(self, password):
        checked.append(password)
        time.sleep(0.02)
        return False

    def guess(number):
        together.wait()
        with closing(connection):
            sign_in(rig.visitor(), "ann", f"guess {number}")

    monkeypatch.setattr(Account, "check_password", slow_and_wrong)
    with ThreadPoolExecutor(12) as pool:
        list(pool.map(guess, range(12)))
    assert len(checked) == WRONG_PASSWORDS


def test_a_colleague_chooses_their_own_password_through_a_link_that_works_once(rig):
    boss, new = rig.person("boss", "administrator"), rig.visitor()
    added = boss.post("/people", {"action": "add", "name": "Ann@example.org", "role": "reviewer"})
    link = parsed(added).get_element_by_id("link").value
    form = new.get(link).url
    for _ in range(WRONG_PASSWORDS):
        sign_in(rig.visitor(), "ann@example.org")
    assert "too short" in said(new.post(form, {"new_password1": "short", "new_password2": "short"}))[0]
    new.post(form, {"new_password1": PASSWORD, "new_password2": PASSWORD})
    assert "no longer works" in said(rig.visitor().get(link))[0]
    sign_in(new, "ann@example.org")
    assert new.get("/").status_code == 200
    assert AuditEntry.objects.filter(actor="ann@example.org", detail__contains="password set").exists()

    for name, role in (("ann@example.org", "reviewer"), ("a b", "reviewer"), ("eve", "owner")):
        assert boss.post("/people", {"action": "add", "name": name, "role": role}).status_code == 400
    assert boss.post("/people", {"action": "disable", "name": "boss"}).status_code == 400
    boss.post("/people", {"action": "disable", "name": "ann@example.org"})
    assert new.get("/").status_code == 302
    assert "ann@example.org: disabled" in said(boss.get("/audit", {"action": "changed_account"}), "tbody tr")[0]


@on_sqlite
def test_the_first_account_is_made_from_the_command_line(console_env):
    def users(*arguments, typed=""):
        command = [*MOODSTREAM, "console", "users", *arguments]
        return subprocess.run(command, env=console_env, input=typed, capture_output=True, text=True)

    assert "too short" in users("add", "maria", "--admin").stderr and not Account.objects.exists()
    assert users("add", "Maria", "--admin", typed=f"{PASSWORD}\n").returncode == 0
    assert users("list").stdout == "maria\tadministrator\n"
    assert Account.objects.get().password.startswith("pbkdf2_sha256$")


@on_sqlite
def test_off_this_machine_it_takes_only_https_and_then_secures_its_cookies(config):
    for url in ("http://review.example.org", "review.example.org", "https://example.org/review"):
        with pytest.raises(CommandError, match="MOODSTREAM_CONSOLE_URL"):
            Config.of(load_settings(console_url=url))
    url = Config.of(load_settings(console_url="https://Review.example.org/")).url
    found = django_settings(replace(config, url=url))
    assert "review.example.org" in found["ALLOWED_HOSTS"] and found["CSRF_TRUSTED_ORIGINS"] == [url]
    assert found["SESSION_COOKIE_SECURE"] and found["CSRF_COOKIE_SECURE"] and found["SECURE_HSTS_SECONDS"]
