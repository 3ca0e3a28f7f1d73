"""The pages for when something is wrong. They need neither a session nor the database."""

from django.core.exceptions import DisallowedHost
from django.db import Error
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string

from moodstream.console.database.models import Account
from moodstream.console.web.middleware import public


def problem(status: int, title: str, advice: str, refresh: bool = False) -> HttpResponse:
    page = render_to_string("problem.html", {"title": title, "advice": advice, "refresh": refresh})
    return HttpResponse(page, status=status)


def bad(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, DisallowedHost):
        return problem(400, "Not this address", "To use the console by this name, set MOODSTREAM_CONSOLE_URL to it.")
    return problem(400, "That request could not be read", "Go back and try again.")


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return problem(403, "This page is for administrators", "One of them can give you that role.")


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    return problem(403, "That form has expired", "Nothing was changed. Go back, reload the page and try again.")


def missing(request: HttpRequest, exception: Exception) -> HttpResponse:
    return problem(404, "Nothing is here", "If this was a case, it has been erased.")


def failed(request: HttpRequest) -> HttpResponse:
    if not _database_answers():
        return problem(503, "The database is not answering", "New alerts wait in Kafka until it is back. Try again.")
    return problem(500, "Something went wrong", "Try again. The console's log says where it failed.")


@public
def health(request: HttpRequest) -> HttpResponse:
    """Kafka is left out: without it, reviewers can still see the queue and decide."""
    if _database_answers():
        return HttpResponse("ok\n", content_type="text/plain")
    return HttpResponse("the database is not answering\n", content_type="text/plain", status=503)


def _database_answers() -> bool:
    try:
        Account.objects.exists()
    except Error:
        return False
    return True
