import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import brokers.fields
from accounts.row_security import isolate, same_workspace


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0003_notifications"),
        ("brokers", "0008_portfolios"),
        ("risk", "0004_ledger_bookmark"),
    ]

    operations = [
        migrations.AddField(
            model_name="decision",
            name="slot",
            field=models.CharField(blank=True, max_length=20),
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
        migrations.AddField(
            model_name="decision",
            name="executor",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="decisions",
                to="risk.executor",
            ),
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
        isolate("risk_executor"),
        isolate("risk_executorfill"),
        same_workspace("risk_executor", "book_id", "brokers_book"),
        same_workspace("risk_decision", "executor_id", "risk_executor"),
        same_workspace("risk_executorfill", "executor_id", "risk_executor"),
        same_workspace("risk_executorfill", "fill_id", "brokers_fill"),
    ]
