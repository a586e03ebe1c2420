import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

from accounts.row_security import isolate, same_workspace


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0003_notifications"),
        ("agents", "0014_playbooks"),
        ("brokers", "0008_portfolios"),
    ]

    operations = [
        migrations.CreateModel(
            name="ReportSchedule",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("briefing", models.BooleanField(default=True)),
                ("end_of_day", models.BooleanField(default=True)),
                ("commentary", models.BooleanField(default=False)),
                (
                    "account",
                    models.OneToOneField(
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
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Report",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("briefing", "Briefing"),
                            ("end_of_day", "End of day"),
                            ("agent", "By an agent"),
                        ],
                        max_length=10,
                    ),
                ),
                ("title", models.TextField()),
                ("as_of", models.DateTimeField()),
                ("day", models.DateField(null=True)),
                ("stored_figures", models.JSONField(null=True)),
                ("bookmark", models.JSONField(default=dict)),
                ("text", models.TextField(blank=True)),
                ("news", models.JSONField(default=list)),
                ("events", models.JSONField(default=list)),
                ("notes", models.JSONField(default=list)),
                ("awaited", models.JSONField(default=list)),
                ("due_at", models.DateTimeField(null=True)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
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
                    "agent",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="agents.agent",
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
                "indexes": [
                    models.Index(
                        models.F("workspace"), models.F("created_at"), name="reports_by_time"
                    ),
                    models.Index(
                        models.F("due_at"),
                        condition=models.Q(("due_at__isnull", False)),
                        name="unfinished",
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        models.F("account"),
                        models.F("kind"),
                        models.F("day"),
                        name="one_report_a_day",
                    )
                ],
            },
        ),
        isolate("agents_report"),
        isolate("agents_reportschedule"),
        same_workspace("agents_report", "account_id", "brokers_brokeraccount"),
        same_workspace("agents_report", "agent_id", "agents_agent"),
        same_workspace("agents_reportschedule", "account_id", "brokers_brokeraccount"),
    ]
