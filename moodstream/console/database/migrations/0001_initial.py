# ruff: noqa: RUF012
import django.contrib.auth.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Account",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                ("last_login", models.DateTimeField(blank=True, null=True, verbose_name="last login")),
                (
                    "username",
                    models.CharField(
                        max_length=150,
                        unique=True,
                        validators=[django.contrib.auth.validators.UnicodeUsernameValidator()],
                        verbose_name="name",
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[("reviewer", "Reviewer"), ("administrator", "Administrator")],
                        default="reviewer",
                        max_length=20,
                    ),
                ),
                ("is_active", models.BooleanField(default=True)),
                ("cover_text", models.BooleanField(default=False)),
                ("shortcuts", models.BooleanField(default=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="AppliedErasure",
            fields=[
                ("digest", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("time_ms", models.BigIntegerField()),
                ("record", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="AuditEntry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("time", models.DateTimeField(default=django.utils.timezone.now)),
                ("actor", models.TextField()),
                (
                    "action",
                    models.CharField(
                        choices=[
                            ("opened", "opened, with the text not shown"),
                            ("read", "read"),
                            ("decided", "decided"),
                            ("undid", "undid a verdict"),
                            ("exported", "exported"),
                            ("erased", "erased"),
                            ("signed_in", "signed in"),
                            ("locked_out", "was locked out"),
                            ("changed_account", "changed an account"),
                        ],
                        max_length=20,
                    ),
                ),
                ("case_number", models.BigIntegerField(null=True)),
                ("digest", models.CharField(blank=True, db_index=True, max_length=32)),
                ("detail", models.TextField(blank=True)),
            ],
        ),
        migrations.CreateModel(
            name="DailyCount",
            fields=[
                ("day", models.DateField(primary_key=True, serialize=False)),
                ("writings", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Deletion",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "subject_key", "writing_key", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("subject_key", models.BigIntegerField()),
                ("writing_key", models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Place",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "partition", "offset", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("partition", models.IntegerField()),
                ("offset", models.BigIntegerField()),
                ("subject_key", models.BigIntegerField(db_index=True)),
                ("writing_key", models.BigIntegerField()),
                ("written_ms", models.BigIntegerField()),
                ("arrived_ms", models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Case",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=32, unique=True)),
                ("subject", models.TextField()),
                (
                    "outcome",
                    models.CharField(
                        blank=True,
                        choices=[("concern", "Concern"), ("no_concern", "No concern"), ("unsure", "Unsure")],
                        max_length=20,
                    ),
                ),
                ("closed", models.DateTimeField(null=True)),
                ("reopened", models.BooleanField(default=False)),
                ("conditions", models.JSONField(default=list)),
                ("alert_count", models.PositiveIntegerField(default=0)),
                ("urgent", models.BooleanField(default=False)),
                ("acuity_tenths", models.PositiveSmallIntegerField(default=0)),
                ("waiting_since", models.DateTimeField()),
                ("urgent_since", models.DateTimeField(null=True)),
                ("held_until", models.DateTimeField(null=True)),
                ("handed", models.BooleanField(default=False)),
                (
                    "holder",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("time", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("note", "Note"),
                            ("handed_over", "Handed Over"),
                            ("put_back", "Put Back"),
                            ("taken_over", "Taken Over"),
                            ("undone", "Undone"),
                        ],
                        max_length=20,
                    ),
                ),
                ("note", models.TextField(blank=True)),
                ("case", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="console.case")),
                (
                    "other",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "reviewer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Position",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.CharField(max_length=20)),
                ("partition", models.IntegerField()),
                ("identity", models.TextField()),
                ("offset", models.BigIntegerField()),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("kind", "partition"), name="one_position")],
            },
        ),
        migrations.CreateModel(
            name="Verdict",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("time", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "outcome",
                    models.CharField(
                        choices=[("concern", "Concern"), ("no_concern", "No concern"), ("unsure", "Unsure")],
                        max_length=20,
                    ),
                ),
                ("kinds", models.JSONField(default=list)),
                ("undone", models.BooleanField(default=False)),
                ("case", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="console.case")),
                (
                    "reviewer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="FiledAlert",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("alert_id", models.TextField(unique=True)),
                ("record", models.TextField()),
                ("condition", models.TextField()),
                ("model", models.TextField()),
                ("urgent", models.BooleanField()),
                ("acuity", models.FloatField()),
                ("raised", models.DateTimeField()),
                ("topic_id", models.TextField()),
                ("partition", models.IntegerField()),
                ("offset", models.BigIntegerField()),
                ("first_look", models.FloatField(null=True)),
                (
                    "result",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("confirmed", "Confirmed"),
                            ("other_concern", "Other Concern"),
                            ("no_concern", "No Concern"),
                            ("unsure", "Unsure"),
                        ],
                        max_length=20,
                    ),
                ),
                ("case", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="console.case")),
                (
                    "verdict",
                    models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, to="console.verdict"),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="case",
            index=models.Index(
                fields=["outcome", "-urgent", "-acuity_tenths", "waiting_since", "id"], name="case_queue"
            ),
        ),
        migrations.AddIndex(
            model_name="case",
            index=models.Index(fields=["-closed"], name="case_closed"),
        ),
        migrations.AddIndex(
            model_name="case",
            index=models.Index(
                models.F("held_until"), condition=models.Q(("held_until__isnull", False)), name="case_held"
            ),
        ),
        migrations.AddIndex(
            model_name="filedalert",
            index=models.Index(fields=["raised", "urgent", "first_look"], name="alert_raised"),
        ),
    ]
