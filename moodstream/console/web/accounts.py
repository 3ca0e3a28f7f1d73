"""Signing in, a person's own settings, and the administrators' list of people. Django does the security."""

from threading import Lock
from typing import Any

from axes.utils import reset
from django.contrib import messages
from django.contrib.auth import views
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.tokens import default_token_generator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse, reverse_lazy
from django.utils.http import urlsafe_base64_encode
from django.views.decorators.http import require_http_methods

from moodstream.console.admin import accounts
from moodstream.console.database import audit
from moodstream.console.database.models import Account, Role, storable
from moodstream.console.running import running
from moodstream.console.web.middleware import for_administrators, signed_in
from moodstream.errors import CommandError


class SignInForm(AuthenticationForm):
    def __init__(self, *arguments: Any, **named: Any) -> None:
        super().__init__(*arguments, **named)
        self.error_messages = {**self.error_messages, "invalid_login": "That name and password do not match."}


class SignIn(views.LoginView):
    template_name = "accounts/sign-in.html"
    form_class = SignInForm
    # A wrong password is counted only once it has been checked, so guesses sent together would all pass the limit.
    _one_at_a_time = Lock()

    def post(self, request: HttpRequest, *arguments: Any, **named: Any) -> HttpResponse:
        with self._one_at_a_time:
            return super().post(request, *arguments, **named)

    def get_context_data(self, **named: Any) -> dict[str, Any]:
        return super().get_context_data(**named) | {"nobody": not Account.objects.exists()}


class ChangePassword(views.PasswordChangeView):
    template_name = "accounts/password.html"
    success_url = reverse_lazy("settings")

    def form_valid(self, form: Any) -> HttpResponse:
        audit.record(self.request.user, audit.Action.CHANGED_ACCOUNT, detail=f"{self.request.user}: password set")
        messages.info(self.request, "Your password has been changed.")
        return super().form_valid(form)


class Welcome(views.PasswordResetConfirmView):
    """Where a one-time link leads, so that no administrator knows a colleague's password."""

    template_name = "accounts/welcome.html"
    success_url = reverse_lazy("sign-in")

    def form_valid(self, form: Any) -> HttpResponse:
        reset(username=form.user.username)
        audit.record(form.user, audit.Action.CHANGED_ACCOUNT, detail=f"{form.user}: password set, through a link")
        messages.info(self.request, "Your password is set. Sign in with it.")
        return super().form_valid(form)


def name_tried(request: HttpRequest, credentials: dict[str, Any] | None) -> str:
    """What wrong passwords are counted by. Every spelling of one name shares its count."""
    typed = (credentials or {}).get("username") or request.POST.get("username", "")
    return storable(Account.normalize_username(typed.strip()))[:150]


@require_http_methods(["GET", "POST"])
def preferences(request: HttpRequest) -> HttpResponse:
    if request.method == "GET":
        return render(request, "accounts/settings.html")
    account = signed_in(request)
    account.cover_text, account.shortcuts = "cover_text" in request.POST, "shortcuts" in request.POST
    account.save(update_fields=["cover_text", "shortcuts"])
    messages.info(request, "Your settings are saved.")
    return redirect("settings")


@require_http_methods(["GET", "POST"])
@for_administrators
def people(request: HttpRequest) -> HttpResponse:
    values: dict[str, Any] = {"people": Account.objects.order_by("-is_active", "username"), "roles": Role.choices}
    if request.method == "POST":
        try:
            invited = _change(signed_in(request), request.POST.get("action", ""), request.POST)
        except CommandError as error:
            return render(request, "accounts/people.html", values | {"refusal": str(error)}, status=400)
        if invited is None:
            return redirect("people")
        parts = (urlsafe_base64_encode(str(invited.pk).encode()), default_token_generator.make_token(invited))
        values |= {"invited": invited, "link": running(request).config.address + reverse("welcome", args=parts)}
    return render(request, "accounts/people.html", values)


def _change(actor: Account, action: str, given: Any) -> Account | None:
    """Returns the account, if it now needs a link."""
    name = storable(given.get("name", ""))
    if action == "add":
        return accounts.add(actor, name, given.get("role", ""), None)
    account = accounts.find(name)
    if account == actor:
        # This also keeps the last administrator.
        raise CommandError("Only another administrator can change your own account.")
    if action == "new_link":
        accounts.set_password(actor, account, None)
        return account
    if action in Role.values:
        accounts.set_role(actor, account, Role(action))
    if action in ("enable", "disable"):
        accounts.set_active(actor, account, action == "enable")
    return None
