from django.contrib.auth.views import LogoutView
from django.urls import path

from moodstream.console.web import accounts, admin, case, intake, problems, queue

urlpatterns = [
    path("", queue.queue, name="queue"),
    path("next", queue.next_case, name="next"),
    path("alerts/<path:alert_id>", queue.alert, name="alert"),
    path("cases/<int:number>", case.case, name="case"),
    path("cases/<int:number>/presence", case.presence, name="presence"),
    path("figures", admin.figures, name="figures"),
    path("subjects", admin.subjects, name="subjects"),
    path("audit", admin.audit_log, name="audit"),
    path("people", accounts.people, name="people"),
    path("settings", accounts.preferences, name="settings"),
    path("password", accounts.ChangePassword.as_view(), name="password"),
    path("welcome/<uidb64>/<token>", accounts.Welcome.as_view(), name="welcome"),
    path("sign-in", accounts.SignIn.as_view(), name="sign-in"),
    path("sign-out", LogoutView.as_view(), name="sign-out"),
    path("writings", intake.writings),
    path("openapi.json", intake.openapi),
    path("healthz", problems.health, name="health"),
]

handler400, handler403, handler404, handler500 = problems.bad, problems.forbidden, problems.missing, problems.failed
