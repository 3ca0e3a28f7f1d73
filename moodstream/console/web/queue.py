"""The queue, and the ways from it and from a pager's message to a case."""

from datetime import timedelta

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe

from moodstream.console.database.models import Case, FiledAlert, Outcome, Verdict, storable
from moodstream.console.review import cases, work
from moodstream.console.running import running
from moodstream.console.web.middleware import signed_in
from moodstream.console.web.pages import page_of
from moodstream.console.web.problems import problem

PAGE = 50
TABS = {"open": "Open", "mine": "With you", "unsure": "Unsure", "closed": "Closed"}
# The session key of the reviewer's last verdict, which the queue offers to undo for this long.
LAST_VERDICT, _UNDO_OFFER = "last_verdict", timedelta(minutes=5)


@require_safe
def queue(request: HttpRequest) -> HttpResponse:
    """The page's script asks again every few seconds, with `X-Live`, for the part that changes."""
    reviewer = signed_in(request)
    tab = request.GET.get("show", "") if request.GET.get("show") in TABS else "open"
    search = storable(request.GET.get("subject", "").strip())
    held = Case.objects.filter(cases.held_by(reviewer)).values_list("pk", flat=True)
    lists = {
        "open": cases.queue(),
        # By key first: the database would otherwise walk the whole queue for these few.
        "mine": cases.queue().filter(pk__in=list(held)),
        "unsure": Case.objects.filter(outcome=Outcome.UNSURE).order_by("-closed"),
        "closed": Case.objects.filter(closed__isnull=False).order_by("-closed"),
    }
    shown = Case.objects.filter(subject__icontains=search).order_by("-pk") if search else lists[tab]
    page = page_of(shown.prefetch_related("holder"), request.GET.get("page"), PAGE)
    # Counting is most of this page's time, so the list that is shown is counted only once.
    counted = page.paginator.count
    counts = {name: counted if shown is lists[name] else lists[name].count() for name in TABS if name != "closed"}
    values = {
        "tab": None if search else tab,
        "tabs": [(name, label, counts.get(name)) for name, label in TABS.items()],
        "search": search,
        "page": page,
        "urgent": cases.urgent().count(),
        "feed": running(request).alerts,
    }
    if "X-Live" in request.headers:
        return render(request, "queue/live.html", values)
    recent = Verdict.objects.filter(undone=False, time__gt=timezone.now() - _UNDO_OFFER).select_related("case")
    return render(
        request, "queue/page.html", values | {"last": recent.filter(pk=request.session.get(LAST_VERDICT)).first()}
    )


@require_POST
def next_case(request: HttpRequest) -> HttpResponse:
    if case := work.claim_next(signed_in(request)):
        return redirect("case", case.pk)
    messages.info(request, "No case is waiting for you.")
    return redirect("queue")


@require_safe
def alert(request: HttpRequest, alert_id: str) -> HttpResponse:
    """Where a pager's link leads. The pager reads the topic for itself, and knows no case numbers."""
    if number := FiledAlert.objects.filter(alert_id=storable(alert_id)).values_list("case", flat=True).first():
        return redirect("case", number)
    advice = "If it was raised a moment ago, its case will open here by itself. Otherwise it has been erased."
    return problem(404, "The console does not have this alert", advice, refresh=True)
