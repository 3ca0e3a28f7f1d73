"""The real command, in real Chromium: by keyboard, with two reviewers, with hostile text, and under axe's checks."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.contrib.sessions.models import Session
from msgspec.structs import replace
from playwright.sync_api import expect

from moodstream.console.database.models import Case, Verdict
from tests.browser import chromium
from tests.moodstream.console.rig import PASSWORD, account, case_of, on_sqlite

pytestmark = on_sqlite
expect.set_options(timeout=30_000)

HOSTILE = "<img src=x onerror=alert(1)><script>alert(2)</script>{{ 7|add:7 }}\"'></textarea>\u202eevil"


@pytest.fixture(scope="module")
def browser():
    # Playwright runs an event loop in this thread, which Django would take for asynchronous code of ours.
    with pytest.MonkeyPatch.context() as patch, chromium() as running:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        yield running


@pytest.fixture
def sign_in(rig, browser, console_env, tmp_path):
    """Gives a person's page. No page may open a dialog, break the content policy or ask another site for anything."""
    console, trouble = rig.process(console_env, tmp_path / "console"), []

    def sign_in(name, role="reviewer", path="/"):
        account(name, role, hasher="pbkdf2_sha256")
        context = rig.stack.enter_context(browser.new_context(base_url=console.url))
        page = context.new_page()
        page.on("request", lambda request: request.url.startswith(console.url) or trouble.append(request.url))
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda message: "Failed to load resource" in message.text or trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error))
        page.goto(path)
        page.get_by_label("Name").fill(name)
        page.get_by_label("Password").fill(PASSWORD)
        press(page, "Enter")
        return page

    sign_in.console = console
    yield sign_in
    assert not trouble


def press(page, key):
    """A key that leads to another page."""
    with page.expect_navigation():
        page.keyboard.press(key)


def test_two_reviewers_work_through_the_queue_by_keyboard(rig, sign_in):
    rig.case("routine")
    ann = sign_in("ann")
    ann.keyboard.press("j")
    rig.case("crisis", urgency="urgent", acuity=0.9, id="paged")
    expect(ann.locator(".row .subject")).to_have_text(["crisis", "routine"])
    expect(ann).to_have_title("(1 urgent) Queue · moodstream")
    expect(ann.locator(".row").last).to_be_focused()
    ann.keyboard.press("k")
    press(ann, "Enter")

    # Bob follows the pager's link to the same case.
    bob = sign_in("bob", path="/alerts/paged")
    expect(bob.get_by_text("ann is working on this case")).to_be_visible()
    bob.keyboard.press("x")
    with bob.expect_navigation():
        bob.get_by_role("button", name="Take it over").press("Enter")
    expect(ann.locator("#news")).to_contain_text("bob has this case now")
    press(ann, "x")
    expect(ann.get_by_text("so nothing was changed")).to_be_visible()
    assert not Verdict.objects.exists()

    bob.keyboard.press("m")
    bob.keyboard.type("Next, check x")
    rig.case("crisis", "Thank you all for everything.", urgency="urgent", acuity=1.0)
    with bob.expect_navigation():
        bob.get_by_role("link", name="Show it").press("Enter")
    expect(bob.locator(".lead")).to_contain_text("Thank you all for everything.")
    expect(bob.locator("#note")).to_have_value("Next, check x")
    press(bob, "x")
    press(bob, "z")
    expect(bob.locator("#note")).to_have_value("")
    bob.keyboard.press("2")
    press(bob, "c")
    assert Verdict.objects.get(undone=False).kinds == ["depression", "self-harm"]

    press(bob, "n")
    bob.keyboard.type("ha")
    bob.keyboard.press("Tab")
    press(bob, "Enter")
    press(ann, "q")
    expect(ann.locator(".row .with")).to_have_text(["Handed to you"])
    ann.goto("/settings")
    ann.get_by_label("Keep text covered").check()
    with ann.expect_navigation():
        ann.get_by_role("button", name="Save").press("Enter")
    press(ann, "q")
    press(ann, "n")
    expect(ann.locator(".writing")).to_have_count(0)
    press(ann, "t")
    expect(ann.locator(".lead")).to_contain_text("Nothing helps")
    press(ann, "u")
    assert case_of("routine").outcome == "unsure"

    sign_in.console.kill()
    expect(ann.locator("#news")).to_contain_text("The console is not answering")


def test_an_open_page_withdraws_words_that_are_deleted_and_keeps_a_note_that_was_not_saved(rig, sign_in):
    rig.alert("sam", rig.write("sam", "a disclosure"), regretted := rig.write("sam", "a secret"))
    rig.settle()
    ann = sign_in("ann")
    press(ann, "n")
    expect(ann.locator("main")).to_contain_text("a secret")
    rig.delete("sam", regretted.id)
    with ann.expect_navigation():
        expect(ann.locator("main")).not_to_contain_text("a secret")
        ann.get_by_role("link", name="Show the rest").click()
    expect(ann.locator(".lead")).to_contain_text("a disclosure")

    ann.locator("#note").fill("Half an hour's work")
    Session.objects.all().delete()
    expect(ann.locator("main")).not_to_contain_text("a disclosure")
    press(ann, "Control+Enter")
    ann.get_by_label("Name").fill("ann")
    ann.get_by_label("Password").fill(PASSWORD)
    press(ann, "Enter")
    expect(ann.locator("#note")).to_have_value("Half an hour's work")
    ann.keyboard.press("m")
    press(ann, "Control+Enter")
    expect(ann.locator(".history .note")).to_have_text("Half an hour's work")
    expect(ann.locator("#note")).to_have_value("")


def test_hostile_text_stays_text_and_every_page_is_accessible_and_fits(rig, sign_in):
    subject = HOSTILE + "W" * 150
    rig.write(subject, "Z" + "\u0301" * 500 + "W" * 3000, url="javascript:alert(3)")
    flagged = rig.write(
        subject, HOSTILE + " long" * 400, title=HOSTILE, url='https://forum.example.org/"onclick="alert(4)'
    )
    rig.alert(subject, replace(flagged, span=(3, 40)), condition=HOSTILE, model=HOSTILE, urgency="urgent", acuity=0.8)
    rig.settle()
    account("ann")
    page, path = sign_in("boss", "administrator"), f"/cases/{Case.objects.get().pk}"
    page.goto(path)
    page.locator("#note").fill(note := "<b onmouseover=alert(5)>bold</b>")
    press(page, "Control+Enter")
    assert page.locator(".lead .title").text_content() == HOSTILE
    assert page.locator("mark").first.text_content() == HOSTILE[3:40]
    assert page.locator(".history .note").text_content() == note
    assert page.locator("main img, main script, main b, [onclick], [href^=javascript]").count() == 0

    def check(name):
        for scheme, width in (("light", 1366), ("dark", 360)):
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size({"width": width, "height": 768})
            found = Axe().run(page)
            assert not found.violations_count, f"{name}, {scheme}: {found.generate_report()}"
            assert page.evaluate("document.documentElement.scrollWidth") <= width, f"{name} is too wide for {width}"

    for name in (path, "/", "/figures", "/people", "/audit", "/settings", "/password", "/missing", "/subjects?case=1"):
        page.goto(name)
        check(name)
    page.get_by_role("button", name="Erase…").click()
    check("erasing")
    page.get_by_role("button", name="Sign out").click()
    check("signing in")
    assert "alert(" not in sign_in.console.log.read_text()
