"""No table holds a writing's text, title or link. Those are read from Kafka when a reviewer looks."""

from datetime import datetime
from functools import cached_property
from typing import Any, ClassVar

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.db import models
from django.db.models import F, Q
from django.utils import timezone

from streams.codec import decode_alert
from streams.kafka.control import AlertPlace
from streams.records import Alert

# The kind of a concern that is none of the conditions.
OTHER_KIND = "other"


class Role(models.TextChoices):
    REVIEWER = "reviewer"
    ADMINISTRATOR = "administrator"


class Outcome(models.TextChoices):
    CONCERN = "concern"
    NO_CONCERN = "no_concern", "No concern"
    UNSURE = "unsure"


class Result(models.TextChoices):
    """What a verdict made of one alert."""

    CONFIRMED = "confirmed"
    OTHER_CONCERN = "other_concern"
    NO_CONCERN = "no_concern"
    UNSURE = "unsure"


class Accounts(BaseUserManager["Account"]):
    def get_by_natural_key(self, username: str | None) -> "Account":
        """Names are stored in lower case, since a phone capitalises the first letter."""
        return self.get(username=(username or "").lower())


class Account(AbstractBaseUser):
    """Accounts are disabled and never deleted, so that verdicts and notes keep their authors."""

    username = models.CharField("name", max_length=150, unique=True, validators=[UnicodeUsernameValidator()])
    role = models.CharField(max_length=20, choices=Role.choices, default=Role.REVIEWER)
    is_active = models.BooleanField(default=True)
    cover_text = models.BooleanField(default=False)
    shortcuts = models.BooleanField(default=True)

    objects: ClassVar[Accounts] = Accounts()
    USERNAME_FIELD = "username"

    @property
    def is_administrator(self) -> bool:
        return self.role == Role.ADMINISTRATOR

    @classmethod
    def normalize_username(cls, username: Any) -> Any:
        return str(super().normalize_username(username)).lower()


class Case(models.Model):
    """One subject's alerts. It is open while `outcome` is empty, which is while some alert has no verdict.

    `subject` is for showing and searching, and `digest` is the identity. The fields from `conditions` to
    `urgent_since` sum up the alerts that await a verdict, or on a closed case those that had the last one.
    """

    digest = models.CharField(max_length=32, unique=True)
    subject = models.TextField()
    outcome = models.CharField(max_length=20, choices=Outcome.choices, blank=True)
    closed = models.DateTimeField(null=True)
    reopened = models.BooleanField(default=False)

    conditions: "models.JSONField[list[str]]" = models.JSONField(default=list)
    alert_count = models.PositiveIntegerField(default=0)
    urgent = models.BooleanField(default=False)
    # In tenths, so that among cases of like acuity the one that has waited longest comes first.
    acuity_tenths = models.PositiveSmallIntegerField(default=0)
    waiting_since = models.DateTimeField()
    urgent_since = models.DateTimeField(null=True)

    # A claim counts only until `held_until`. `handed` is set until the colleague who was given the case opens it.
    holder = models.ForeignKey(Account, models.PROTECT, null=True, related_name="+")
    held_until = models.DateTimeField(null=True)
    handed = models.BooleanField(default=False)

    class Meta:
        indexes = (
            models.Index(fields=("outcome", "-urgent", "-acuity_tenths", "waiting_since", "id"), name="case_queue"),
            models.Index(fields=("-closed",), name="case_closed"),
            models.Index(F("held_until"), condition=Q(held_until__isnull=False), name="case_held"),
        )

    @property
    def is_open(self) -> bool:
        return not self.outcome

    @property
    def held_by(self) -> Account | None:
        return self.holder if self.held_until and self.held_until > timezone.now() else None


class Verdict(models.Model):
    """`kinds` are the conditions of a concern. An undone verdict stays, as history."""

    case = models.ForeignKey(Case, models.CASCADE)
    reviewer = models.ForeignKey(Account, models.PROTECT, related_name="+")
    time = models.DateTimeField(default=timezone.now)
    outcome = models.CharField(max_length=20, choices=Outcome.choices)
    kinds: "models.JSONField[list[str]]" = models.JSONField(default=list)
    undone = models.BooleanField(default=False)


class FiledAlert(models.Model):
    """An alert in its case. `record` is the JSON as the topic carried it, so fields of later releases are kept too.

    `raised` is when Kafka received it, and `first_look` the seconds from then until a reviewer opened its case.
    """

    alert_id = models.TextField(unique=True)
    case = models.ForeignKey(Case, models.CASCADE)
    record = models.TextField()
    condition = models.TextField()
    model = models.TextField()
    urgent = models.BooleanField()
    acuity = models.FloatField()
    raised = models.DateTimeField()
    # Its place in the alerts topic, by which an erasure covers it.
    topic_id = models.TextField()
    partition = models.IntegerField()
    offset = models.BigIntegerField()
    first_look = models.FloatField(null=True)
    verdict = models.ForeignKey(Verdict, models.SET_NULL, null=True)
    result = models.CharField(max_length=20, choices=Result.choices, blank=True)

    verdict_id: int | None

    class Meta:
        # With this the times to a first look need no pass over the rows, which `record` makes long.
        indexes = (models.Index(fields=("raised", "urgent", "first_look"), name="alert_raised"),)

    @cached_property
    def alert(self) -> Alert:
        return decode_alert(self.record.encode())

    @property
    def place(self) -> AlertPlace:
        return AlertPlace(self.topic_id, self.partition, self.offset)


class Event(models.Model):
    """What a reviewer did on a case, other than giving a verdict. `other` is the colleague concerned, if any."""

    class Kind(models.TextChoices):
        NOTE = "note"
        HANDED_OVER = "handed_over"
        PUT_BACK = "put_back"
        TAKEN_OVER = "taken_over"
        UNDONE = "undone"

    case = models.ForeignKey(Case, models.CASCADE)
    reviewer = models.ForeignKey(Account, models.PROTECT, related_name="+")
    time = models.DateTimeField(default=timezone.now)
    kind = models.CharField(max_length=20, choices=Kind.choices)
    other = models.ForeignKey(Account, models.PROTECT, null=True, related_name="+")
    note = models.TextField(blank=True)


class AuditEntry(models.Model):
    """It outlives its case, so it holds neither the subject's name nor what was decided."""

    class Action(models.TextChoices):
        OPENED = "opened", "opened, with the text not shown"
        READ = "read", "read"
        DECIDED = "decided", "decided"
        UNDID = "undid", "undid a verdict"
        EXPORTED = "exported", "exported"
        ERASED = "erased", "erased"
        SIGNED_IN = "signed_in", "signed in"
        LOCKED_OUT = "locked_out", "was locked out"
        CHANGED_ACCOUNT = "changed_account", "changed an account"

    time = models.DateTimeField(default=timezone.now)
    actor = models.TextField()
    action = models.CharField(max_length=20, choices=Action.choices)
    case_number = models.BigIntegerField(null=True)
    digest = models.CharField(max_length=32, blank=True, db_index=True)
    detail = models.TextField(blank=True)


class Position(models.Model):
    """The next offset to read in one partition of the alerts or writings topic. `identity` is that topic's."""

    kind = models.CharField(max_length=20)
    partition = models.IntegerField()
    identity = models.TextField()
    offset = models.BigIntegerField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=("kind", "partition"), name="one_position"),)


class Place(models.Model):
    """Where one version of a writing lies in the writings topic. The keys are hashes, and the times Unix milliseconds.

    There is a row for every writing that Kafka holds, since any subject's next writing may open a case.
    """

    pk = models.CompositePrimaryKey("partition", "offset")
    partition = models.IntegerField()
    offset = models.BigIntegerField()
    subject_key = models.BigIntegerField(db_index=True)
    writing_key = models.BigIntegerField()
    written_ms = models.BigIntegerField()
    arrived_ms = models.BigIntegerField()


class Deletion(models.Model):
    """A writing that the platform deleted. It outlives the topic's retention, so that a replay cannot show it again."""

    pk = models.CompositePrimaryKey("subject_key", "writing_key")
    subject_key = models.BigIntegerField()
    writing_key = models.BigIntegerField()


class DailyCount(models.Model):
    """How many writings reached Kafka on one day, in UTC."""

    day = models.DateField(primary_key=True)
    writings = models.BigIntegerField(default=0)


class AppliedErasure(models.Model):
    """An erasure from the control topic that has been carried out here. `record` is its JSON."""

    digest = models.CharField(max_length=32, primary_key=True)
    time_ms = models.BigIntegerField()
    record = models.TextField()


def storable(text: str) -> str:
    """PostgreSQL refuses a NUL character, which JSON lets a producer put in any field."""
    return text.replace("\0", "\ufffd")


def milliseconds(time: datetime) -> int:
    return round(time.timestamp() * 1000)
