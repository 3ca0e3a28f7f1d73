"""A case's page, and what its buttons do."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Max, Q
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from moodstream.console.database import audit
from moodstream.console.database.models import OTHER_KIND, Account, Case, Event, FiledAlert, Outcome, Verdict
from moodstream.console.review import cases, work
from moodstream.console.review.timeline import read_timeline
from moodstream.console.review.words import AT_FIRST, AT_MOST, Words, quotes, read_words
from moodstream.console.review.writings import CatchingUp, Writings, deletion_count
from moodstream.console.running import Running, running
from moodstream.console.web.middleware import signed_in
from moodstream.console.web.queue import LAST_VERDICT
from streams.errors import StreamError

# Always on offer, whichever conditions the workers' bundle knows.
KINDS = ("self-harm", "depression", "anorexia")
LONGEST_NOTE = 4000
_HISTORY = 30


class Step(forms.Form):
    """What the page's one form sends, whichever of its buttons was pressed."""

    action = forms.ChoiceField(
        choices=[(name, name) for name in (*Outcome.values, "note", "hand_over", "put_back", "take_over", "undo")]
    )
    kinds = forms.MultipleChoiceField(required=False)
    note = forms.CharField(required=False, max_length=LONGEST_NOTE)
    colleague = forms.ModelChoiceField(Account.objects.filter(is_active=True), required=False)
    seen = forms.IntegerField(required=False, min_value=0, max_value=2**62)
    verdict = forms.IntegerField(required=False, min_value=0, max_value=2**62)


@require_http_methods(["GET", "POST"])
def case(request: HttpRequest, number: int) -> HttpResponse:
    """Opening a case claims it, so that nobody can be reading one without their colleagues knowing."""
    get_object_or_404(Case, pk=number)
    try:
        if request.method == "POST":
            try:
                return _act(request, number)
            except work.Refused as refusal:
                return _page(request, number, str(refusal))
        return _page(request, number)
    except Case.DoesNotExist:  # Erased in the meantime.
        raise Http404 from None


@require_POST
def presence(request: HttpRequest, number: int) -> HttpResponse:
    """The page's script calls this every few seconds: it renews the claim, and learns what has changed."""
    found = get_object_or_404(Case, pk=number)
    if request.POST.get("working"):
        try:
            found = work.renew(number, signed_in(request))
        except Case.DoesNotExist:
            raise Http404 from None
    alerts = FiledAlert.objects.filter(case=found)
    news = alerts.aggregate(newest=Max("pk"), newest_urgent=Max("pk", filter=Q(urgent=True)))
    # Someone deep in a routine case does not see the queue.
    called_away = not (found.urgent and found.is_open) and cases.urgent().filter(cases.unclaimed()).exists()
    news |= {"open": found.is_open, "holder": str(found.held_by or ""), "urgent_waiting": called_away}
    return JsonResponse(news | {"deletions": deletion_count(found.digest)})


def _act(request: HttpRequest, number: int) -> HttpResponse:
    reviewer, alerts, step = signed_in(request), _alerts(number), Step(request.POST)
    step.fields["kinds"].choices = [(kind, kind) for kind in _kinds(alerts)]
    if not step.is_valid():
        name, errors = next(iter(step.errors.items()))
        raise work.Refused(f"{name.capitalize()}: {errors[0]}")
    given = step.cleaned_data
    action, note = given["action"], given["note"].replace("\r\n", "\n")
    if note and (words := _words(running(request), alerts, _count(request))[0]) and quotes(note, words):
        raise work.Refused(
            "Your note copies from their writings, and would keep those words after a deletion. Put it in your own."
        )
    if action in Outcome.values:
        verdict = work.decide(number, reviewer, action, given["kinds"], given["seen"] or 0, note)
        request.session[LAST_VERDICT] = verdict.pk
        return redirect("queue")
    if action in ("hand_over", "put_back"):
        colleague = given["colleague"] if action == "hand_over" else None
        if action == "hand_over" and colleague is None:
            raise work.Refused("Choose the colleague first.")
        work.hand_over(number, reviewer, colleague, note)
        messages.info(request, f"Case {number} is {f'with {colleague}' if colleague else 'back in the queue'}.")
        return redirect("queue")
    if action == "take_over":
        work.take_over(number, reviewer)
    if action == "undo":
        work.undo(number, reviewer, given["verdict"] or 0)
    if note or action == "note":
        work.add_note(number, reviewer, note)
    return redirect(request.get_full_path())


def _page(request: HttpRequest, number: int, refusal: str = "") -> HttpResponse:
    reviewer, console = signed_in(request), running(request)
    found, alerts = work.claim(number, reviewer), _alerts(number)
    current, count = cases.current_alerts(alerts), _count(request)
    covered = reviewer.cover_text and request.GET.get("text") != "shown"
    deletions = deletion_count(found.digest)
    words, withheld = (None, "covered") if covered else _words(console, alerts, count)
    work.note_first_look(number, current)
    audit.record(reviewer, audit.Action.READ if words else audit.Action.OPENED, found)
    verdicts = list(Verdict.objects.filter(case=found).select_related("reviewer").order_by("pk"))
    events = Event.objects.filter(case=found).select_related("reviewer", "other")
    history: list[tuple[Any, str, Any]] = [(row.raised, "alert", row) for row in alerts]
    history += [(one.time, "event", one) for one in events] + [(one.time, "verdict", one) for one in verdicts]
    history.sort(key=lambda one: (one[0], one[2].pk), reverse=True)
    listed = len(history) if request.GET.get("history") == "all" else _HISTORY
    ticked = request.POST.getlist("kinds") if "seen" in request.POST else found.conditions
    values = {
        "case": found,
        "mine": found.held_by == reviewer,
        "words": words,
        "withheld": withheld,
        "more": min(count * 4, AT_MOST) if count < AT_MOST else None,
        "timeline": read_timeline(console.config, [row.alert for row in alerts[-_HISTORY:]]),
        "history": history[:listed],
        "older": len(history[listed:]),
        "standing": next((verdict for verdict in reversed(verdicts) if not verdict.undone), None),
        "notes": [event for _, kind, event in history if kind == "event" and event.note][:2],
        "kinds": [(kind, kind in ticked) for kind in _kinds(alerts)],
        "colleagues": Account.objects.filter(is_active=True).exclude(pk=reviewer.pk).order_by("username"),
        "newest": alerts[-1].pk,
        "deletions": deletions,
        "refusal": refusal,
        "draft": request.POST.get("note", ""),
        "longest_note": LONGEST_NOTE,
    }
    return render(request, "case/page.html", values, status=409 if refusal else 200)


def _alerts(number: int) -> list[FiledAlert]:
    if alerts := list(FiledAlert.objects.filter(case=number).order_by("pk")):
        return alerts
    raise Case.DoesNotExist


def _kinds(alerts: Sequence[FiledAlert]) -> list[str]:
    return list(dict.fromkeys([*KINDS, *(row.condition for row in alerts), OTHER_KIND]))


def _count(request: HttpRequest) -> int:
    try:
        return min(max(int(request.GET.get("writings", "")), AT_FIRST), AT_MOST)
    except ValueError:
        return AT_FIRST


def _words(console: Running, alerts: Sequence[FiledAlert], count: int) -> tuple[Words | None, str]:
    """The words, or else the name of the reason why they cannot be shown."""
    try:
        with console.reader.snapshot() as topic:
            return read_words(Writings(topic, alerts[0].alert.subject), cases.current_alerts(alerts), count), ""
    except CatchingUp:
        return None, "catching_up"
    except StreamError:
        return None, "no_kafka"
