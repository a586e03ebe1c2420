import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import brokers.fields
from accounts.first_schema import CreateTogether


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        ("brokers", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        CreateTogether(
            migrations.CreateModel(
                name="Disclaimer",
                fields=[
                    ("version", models.AutoField(primary_key=True, serialize=False)),
                    ("text", models.TextField()),
                    ("published_at", models.DateTimeField(default=django.utils.timezone.now)),
                    (
                        "published_by",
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
                name="Executor",
                fields=[
                    ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                    ("number", models.PositiveIntegerField()),
                    ("kind", models.CharField(max_length=20)),
                    ("symbol", models.CharField(max_length=40)),
                    ("config", models.JSONField()),
                    (
                        "status",
                        models.CharField(
                            choices=[
                                ("pending", "Pending"),
                                ("active", "Active"),
                                ("completed", "Completed"),
                                ("stopped", "Stopped"),
                                ("failed", "Failed"),
                                ("proposed", "Proposed"),
                                ("refused", "Refused"),
                            ],
                            default="pending",
                            max_length=10,
                        ),
                    ),
                    ("reason", models.TextField(blank=True)),
                    ("reserved", brokers.fields.Exact(default=0)),
                    ("started_at", models.DateTimeField(null=True)),
                    ("ended_at", models.DateTimeField(null=True)),
                    ("memory", models.JSONField(default=dict)),
                    ("slots", models.JSONField(default=dict)),
                    ("seen", models.DateTimeField(null=True)),
                    ("closed_by", models.TextField(blank=True)),
                    ("holds", models.BooleanField(default=False)),
                    (
                        "book",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.PROTECT,
                            related_name="executors",
                            to="brokers.book",
                        ),
                    ),
                    (
                        "workspace",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="+",
                            to="accounts.workspace",
                        ),
                    ),
                ],
            ),
            migrations.CreateModel(
                name="Decision",
                fields=[
                    ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                    ("agent_id", models.UUIDField()),
                    ("seq", models.PositiveIntegerField()),
                    ("origin", models.CharField(max_length=10)),
                    ("time", models.DateTimeField()),
                    ("symbol", models.CharField(max_length=40)),
                    ("action", models.CharField(max_length=5)),
                    ("intent", models.JSONField()),
                    ("quantity", brokers.fields.Exact(null=True)),
                    ("reasoning", models.TextField(blank=True)),
                    ("evidence", models.JSONField(default=list)),
                    (
                        "verdict",
                        models.CharField(
                            choices=[
                                ("held", "held"),
                                ("proposed", "proposed"),
                                ("pending", "pending"),
                                ("cleared", "cleared"),
                                ("refused", "refused"),
                                ("halted", "halted"),
                                ("rejected", "rejected"),
                                ("expired", "expired"),
                                ("voided", "voided"),
                                ("error", "error"),
                            ],
                            max_length=10,
                        ),
                    ),
                    ("reason", models.TextField(blank=True)),
                    ("expires_at", models.DateTimeField(null=True)),
                    ("slot", models.CharField(blank=True, max_length=20)),
                    (
                        "book",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.PROTECT,
                            related_name="+",
                            to="brokers.book",
                        ),
                    ),
                    (
                        "order",
                        models.OneToOneField(
                            null=True,
                            on_delete=django.db.models.deletion.PROTECT,
                            related_name="+",
                            to="brokers.order",
                        ),
                    ),
                    (
                        "workspace",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="+",
                            to="accounts.workspace",
                        ),
                    ),
                    (
                        "executor",
                        models.ForeignKey(
                            null=True,
                            on_delete=django.db.models.deletion.PROTECT,
                            related_name="decisions",
                            to="risk.executor",
                        ),
                    ),
                ],
            ),
            migrations.CreateModel(
                name="ExecutorFill",
                fields=[
                    (
                        "id",
                        models.BigAutoField(
                            auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                        ),
                    ),
                    ("pnl", brokers.fields.Exact(null=True)),
                    (
                        "executor",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.PROTECT,
                            related_name="fills",
                            to="risk.executor",
                        ),
                    ),
                    (
                        "fill",
                        models.OneToOneField(
                            on_delete=django.db.models.deletion.PROTECT,
                            related_name="+",
                            to="brokers.fill",
                        ),
                    ),
                    (
                        "workspace",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="+",
                            to="accounts.workspace",
                        ),
                    ),
                ],
                options={
                    "abstract": False,
                },
            ),
            migrations.CreateModel(
                name="Guard",
                fields=[
                    (
                        "id",
                        models.BigAutoField(
                            auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                        ),
                    ),
                    ("autonomy", models.CharField(max_length=10)),
                    ("envelope", models.JSONField()),
                    ("goals", models.JSONField()),
                    ("playbook_limits", models.JSONField(default=dict)),
                    ("watch", models.JSONField()),
                    ("breaker", models.TextField(blank=True)),
                    ("excused", models.JSONField(default=list)),
                    (
                        "armed_by",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.PROTECT,
                            related_name="+",
                            to=settings.AUTH_USER_MODEL,
                        ),
                    ),
                    (
                        "book",
                        models.OneToOneField(
                            on_delete=django.db.models.deletion.PROTECT,
                            related_name="guard",
                            to="brokers.book",
                        ),
                    ),
                    (
                        "workspace",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="+",
                            to="accounts.workspace",
                        ),
                    ),
                ],
                options={
                    "abstract": False,
                },
            ),
            migrations.CreateModel(
                name="Halt",
                fields=[
                    ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                    (
                        "scope",
                        models.CharField(
                            choices=[
                                ("agent", "Agent"),
                                ("account", "Account"),
                                ("workspace", "Workspace"),
                            ],
                            max_length=10,
                        ),
                    ),
                    ("target", models.UUIDField()),
                    ("by_staff", models.BooleanField(default=False)),
                    (
                        "user",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.PROTECT,
                            related_name="+",
                            to=settings.AUTH_USER_MODEL,
                        ),
                    ),
                    (
                        "workspace",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="+",
                            to="accounts.workspace",
                        ),
                    ),
                ],
            ),
            migrations.CreateModel(
                name="LedgerBookmark",
                fields=[
                    (
                        "id",
                        models.BigAutoField(
                            auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                        ),
                    ),
                    ("number", models.PositiveBigIntegerField(default=0)),
                    (
                        "workspace",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="+",
                            to="accounts.workspace",
                        ),
                    ),
                ],
            ),
            migrations.CreateModel(
                name="LedgerEntry",
                fields=[
                    (
                        "id",
                        models.BigAutoField(
                            auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                        ),
                    ),
                    ("number", models.PositiveBigIntegerField()),
                    ("kind", models.CharField(max_length=30)),
                    ("body", models.TextField()),
                    ("hash", models.CharField(max_length=64)),
                    (
                        "workspace",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="+",
                            to="accounts.workspace",
                        ),
                    ),
                ],
                options={
                    "verbose_name_plural": "ledger entries",
                },
            ),
            migrations.CreateModel(
                name="LimitChange",
                fields=[
                    ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                    ("scope", models.CharField(max_length=10)),
                    ("target", models.UUIDField()),
                    ("summary", models.TextField()),
                    ("limits", models.JSONField()),
                    (
                        "requested_by",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.PROTECT,
                            related_name="+",
                            to=settings.AUTH_USER_MODEL,
                        ),
                    ),
                    (
                        "workspace",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="+",
                            to="accounts.workspace",
                        ),
                    ),
                ],
                options={
                    "abstract": False,
                },
            ),
            migrations.CreateModel(
                name="Limits",
                fields=[
                    (
                        "id",
                        models.BigAutoField(
                            auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                        ),
                    ),
                    ("envelope", models.JSONField()),
                    (
                        "account",
                        models.ForeignKey(
                            null=True,
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="+",
                            to="brokers.brokeraccount",
                        ),
                    ),
                    (
                        "workspace",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="+",
                            to="accounts.workspace",
                        ),
                    ),
                ],
            ),
            migrations.CreateModel(
                name="Notice",
                fields=[
                    (
                        "id",
                        models.BigAutoField(
                            auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                        ),
                    ),
                    ("method", models.CharField(max_length=20)),
                    ("argument", models.JSONField()),
                    (
                        "book",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="notices",
                            to="brokers.book",
                        ),
                    ),
                    (
                        "workspace",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="+",
                            to="accounts.workspace",
                        ),
                    ),
                ],
                options={
                    "abstract": False,
                },
            ),
            migrations.CreateModel(
                name="PlatformHalt",
                fields=[
                    (
                        "id",
                        models.BigAutoField(
                            auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                        ),
                    ),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                    ("lifted_at", models.DateTimeField(null=True)),
                    (
                        "lifted_by",
                        models.ForeignKey(
                            null=True,
                            on_delete=django.db.models.deletion.PROTECT,
                            related_name="+",
                            to=settings.AUTH_USER_MODEL,
                        ),
                    ),
                    (
                        "user",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.PROTECT,
                            related_name="+",
                            to=settings.AUTH_USER_MODEL,
                        ),
                    ),
                ],
            ),
            migrations.CreateModel(
                name="SecondPersonRule",
                fields=[
                    (
                        "id",
                        models.BigAutoField(
                            auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                        ),
                    ),
                    (
                        "workspace",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="+",
                            to="accounts.workspace",
                        ),
                    ),
                ],
            ),
            migrations.CreateModel(
                name="DailyEquity",
                fields=[
                    (
                        "id",
                        models.BigAutoField(
                            auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                        ),
                    ),
                    ("day", models.DateField()),
                    ("equity", brokers.fields.Exact()),
                    (
                        "book",
                        models.ForeignKey(
                            db_index=False,
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="days",
                            to="brokers.book",
                        ),
                    ),
                    (
                        "workspace",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="+",
                            to="accounts.workspace",
                        ),
                    ),
                ],
                options={
                    "constraints": [
                        models.UniqueConstraint(
                            models.F("book"), models.F("day"), name="one_daily_equity"
                        )
                    ],
                },
            ),
            migrations.CreateModel(
                name="Consent",
                fields=[
                    (
                        "id",
                        models.BigAutoField(
                            auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                        ),
                    ),
                    ("time", models.DateTimeField(default=django.utils.timezone.now)),
                    (
                        "user",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.PROTECT,
                            related_name="+",
                            to=settings.AUTH_USER_MODEL,
                        ),
                    ),
                    (
                        "workspace",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="+",
                            to="accounts.workspace",
                        ),
                    ),
                    (
                        "disclaimer",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.PROTECT,
                            related_name="+",
                            to="risk.disclaimer",
                        ),
                    ),
                ],
                options={
                    "constraints": [
                        models.UniqueConstraint(
                            models.F("workspace"),
                            models.F("user"),
                            models.F("disclaimer"),
                            name="one_consent",
                        )
                    ],
                },
            ),
            migrations.AddIndex(
                model_name="executor",
                index=models.Index(
                    models.F("book"), condition=models.Q(("holds", True)), name="holding_executors"
                ),
            ),
            migrations.AddConstraint(
                model_name="executor",
                constraint=models.UniqueConstraint(
                    models.F("book"),
                    models.F("symbol"),
                    condition=models.Q(("status", "active")),
                    name="one_active_executor",
                ),
            ),
            migrations.AddIndex(
                model_name="decision",
                index=models.Index(
                    models.F("expires_at"),
                    condition=models.Q(("verdict", "pending")),
                    name="pending_decisions",
                ),
            ),
            migrations.AddConstraint(
                model_name="decision",
                constraint=models.UniqueConstraint(
                    models.F("agent_id"), models.F("seq"), name="one_decision"
                ),
            ),
            migrations.AddConstraint(
                model_name="halt",
                constraint=models.UniqueConstraint(
                    models.F("workspace"), models.F("target"), name="one_halt"
                ),
            ),
            migrations.AddConstraint(
                model_name="ledgerbookmark",
                constraint=models.UniqueConstraint(
                    models.F("workspace"), name="one_ledger_bookmark"
                ),
            ),
            migrations.AddConstraint(
                model_name="ledgerentry",
                constraint=models.UniqueConstraint(
                    models.F("workspace"), models.F("number"), name="one_ledger_entry"
                ),
            ),
            migrations.AddConstraint(
                model_name="limits",
                constraint=models.UniqueConstraint(
                    fields=("workspace", "account"), name="one_envelope", nulls_distinct=False
                ),
            ),
            migrations.AddConstraint(
                model_name="secondpersonrule",
                constraint=models.UniqueConstraint(
                    models.F("workspace"), name="one_second_person_rule"
                ),
            ),
        )
    ]
