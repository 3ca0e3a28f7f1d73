"""What holds for every request: who may ask for what, and what a browser may do with the answer."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth import decorators
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse

from moodstream.console.database.models import Account

View = Callable[..., HttpResponse]

# Every view needs a login unless it is marked with this.
public: Callable[[View], View] = decorators.login_not_required  # type: ignore[attr-defined]

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    # No page may stay in a cache, nor come back with the browser's Back button after signing out.
    "Cache-Control": "no-store",
    "X-Robots-Tag": "noindex",
}
# These use no cookie, and other containers reach them by names that the console does not know.
_FOR_ANY_HOST = ("/writings", "/openapi.json", "/healthz")


def guard(get_response: View) -> View:
    def guarded(request: HttpRequest) -> HttpResponse:
        if request.path not in _FOR_ANY_HOST:
            request.get_host()  # Raises for another name, so that no other site can point its own at this address.
        response = get_response(request)
        for name, value in _HEADERS.items():
            response[name] = value
        return response

    return guarded


def signed_in(request: HttpRequest) -> Account:
    """Django's `LoginRequiredMiddleware` has already turned everyone else away."""
    assert isinstance(request.user, Account)
    return request.user


def for_administrators(view: View) -> View:
    @wraps(view)
    def checked(request: HttpRequest, **arguments: Any) -> HttpResponse:
        if not signed_in(request).is_administrator:
            raise PermissionDenied
        return view(request, **arguments)

    return checked
