"""POST /writings and its OpenAPI description."""

from pathlib import Path
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe
from msgspec import json

from moodstream.console.admin.metrics import INTAKE
from moodstream.console.intake.body import read_body
from moodstream.console.intake.limits import MAX_BODY_BYTES, MAX_ERRORS
from moodstream.console.running import running
from moodstream.console.web.middleware import public
from streams.corpus.tally import counted
from streams.errors import Malformed, StreamError

OPENAPI = Path(__file__).parents[1] / "intake" / "openapi.json"


@public
@csrf_exempt  # It goes by the token alone, never by a cookie. Nor does it need the database.
def writings(request: HttpRequest) -> HttpResponse:
    console = running(request)
    if refusal := _refusal(request, console.config.intake_token):
        return refusal
    try:
        body = read_body(request.read(), console.config.columns)
    except Malformed as error:
        return _error(413 if error.reason == "too_large" else 400, error.reason, str(error))
    INTAKE.labels("left_out").inc(body.bots)
    INTAKE.labels("rejected").inc(len(body.errors))
    # The good ones go on, since a sender that drops a refused request must not lose a disclosure to its neighbour.
    try:
        if body.writings:
            with console.slots.one():
                console.sender.send(body.writings)
    except StreamError as error:
        INTAKE.labels("unconfirmed").inc(len(body.writings))
        return _error(503, "unavailable", f"{error}. Send the whole request again", {"Retry-After": "5"})
    INTAKE.labels("accepted").inc(len(body.writings))
    counts = {"accepted": len(body.writings), "left_out": body.bots, "rejected": len(body.errors)}
    if not body.errors:
        return _json(202, counts)
    detail = f"{counted(len(body.errors), 'writing')} could not be read"
    only_size = not body.writings and all(error.reason == "too_large" for error in body.errors)
    document = {"reason": "bad_writings", "detail": detail, **counts, "errors": body.errors[:MAX_ERRORS]}
    return _json(413 if only_size else 400, document)


@public
@require_safe
def openapi(request: HttpRequest) -> HttpResponse:
    return HttpResponse(OPENAPI.read_bytes(), content_type="application/json")


def _refusal(request: HttpRequest, token: str | None) -> HttpResponse | None:
    if token is None:
        return _error(404, "off", "the intake is off: start the console with MOODSTREAM_INTAKE_TOKEN set")
    if request.method != "POST":
        return _error(405, "wrong_method", "only POST is taken here", {"Allow": "POST"})
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not constant_time_compare(given.strip(), token):
        detail = "send the header `Authorization: Bearer TOKEN`, with the console's MOODSTREAM_INTAKE_TOKEN"
        return _error(401, "unauthorized", detail, {"WWW-Authenticate": "Bearer"})
    if int(request.META.get("CONTENT_LENGTH") or 0) > MAX_BODY_BYTES:
        return _error(413, "too_large", f"the request is over the limit of {MAX_BODY_BYTES:,} bytes")
    if request.headers.get("Content-Encoding", "identity").lower() != "identity":
        return _error(415, "compressed", "send the body uncompressed")
    return None


def _error(status: int, reason: str, detail: str, headers: dict[str, str] | None = None) -> HttpResponse:
    return _json(status, {"reason": reason, "detail": detail}, headers)


def _json(status: int, document: Any, headers: dict[str, str] | None = None) -> HttpResponse:
    return HttpResponse(json.encode(document) + b"\n", status=status, content_type="application/json", headers=headers)
