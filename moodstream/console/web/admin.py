"""The administrators' pages about the work: figures, one subject's data, and the audit log."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_safe

from moodstream.console.admin import budgets
from moodstream.console.admin import figures as measured
from moodstream.console.admin import subjects as held
from moodstream.console.database.models import AuditEntry, Case, FiledAlert, storable
from moodstream.console.running import running
from moodstream.console.web.middleware import for_administrators, signed_in
from moodstream.console.web.pages import page_of
from streams.corpus.readers.reading import subject_name
from streams.errors import MoodstreamError
from streams.kafka.control import subject_digest

PERIODS = {"1": "Last day", "7": "Last 7 days", "30": "Last 30 days"}


@require_safe
@for_administrators
def figures(request: HttpRequest) -> HttpResponse:
    days = int(request.GET["days"]) if request.GET.get("days") in PERIODS else 7
    confirmed = measured.confirmations(days)
    values = {
        "days": str(days),
        "periods": PERIODS,
        "backlog": measured.backlog(),
        "looks": measured.first_looks(days),
        "confirmed": confirmed,
        "outlook": budgets.outlook(running(request).config, days, confirmed),
        "enough": budgets.ENOUGH_VERDICTS,
    }
    return render(request, "admin/figures.html", values)


@require_http_methods(["GET", "POST"])
@for_administrators
def subjects(request: HttpRequest) -> HttpResponse:
    """The subject is typed or, from a case's page, given by that case: not every id can be typed."""
    number = request.POST.get("case") or request.GET.get("case", "")
    filed = FiledAlert.objects.filter(case=number).first() if number.isdecimal() and len(number) < 19 else None
    subject = filed.alert.subject if filed else subject_name(request.POST.get("subject", ""))
    action, config, actor = request.POST.get("action"), running(request).config, signed_in(request)
    values, status = {"subject": subject, "number": number if filed else ""}, 200
    try:
        if subject and action == "export":
            if document := held.export(config, actor, subject):
                name = f"subject-{subject_digest(subject)[:12]}.json"
                headers = {"Content-Disposition": f'attachment; filename="{name}"'}
                return HttpResponse(document, content_type="application/json", headers=headers)
            values["refusal"] = "Nothing is held on that subject. Check its spelling."
        elif subject and action == "erase":
            return render(request, "admin/erase.html", values)
        elif subject and action == "erase_for_good":
            if held.erase(config, actor, subject):
                messages.info(request, "The subject has been erased.")
                return redirect("subjects")
            values["refusal"] = "Neither Redis nor the console held anything on that subject. Check its spelling."
    except MoodstreamError as error:
        values["refusal"], status = f"That could not be finished, so try again: {error}.", 503
    return render(request, "admin/subjects.html", values, status=status)


@require_safe
@for_administrators
def audit_log(request: HttpRequest) -> HttpResponse:
    entries = AuditEntry.objects.order_by("-pk")
    who, subject, action = (storable(request.GET.get(name, "").strip()) for name in ("who", "subject", "action"))
    if who:
        entries = entries.filter(actor__iexact=who)
    if subject:
        entries = entries.filter(digest=subject_digest(subject_name(subject)))
    if action:
        entries = entries.filter(action=action)
    page = page_of(entries, request.GET.get("page"), 100)
    names = dict(Case.objects.filter(pk__in={entry.case_number for entry in page}).values_list("pk", "subject"))
    values = {
        "page": page,
        "rows": [(entry, names.get(entry.case_number)) for entry in page],
        "actions": AuditEntry.Action.choices,
        "asked": {"who": who, "subject": subject, "action": action},
    }
    return render(request, "admin/audit.html", values)
