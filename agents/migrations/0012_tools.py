import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import brokers.fields
from accounts.row_security import isolate, same_workspace


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0002_row_security"),
        ("agents", "0011_library_row_security"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="agent",
            name="tool_budget",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="agent",
            name="tools",
            field=models.JSONField(null=True),
        ),
        migrations.CreateModel(
            name="AgentTask",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "kind",
                    models.CharField(
                        choices=[("chat", "Chat"), ("task", "Task"), ("consult", "Consult")],
                        max_length=10,
                    ),
                ),
                ("text", models.TextField()),
                ("callers", models.JSONField(default=list)),
                ("as_of", models.DateTimeField(null=True)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="queued",
                        max_length=10,
                    ),
                ),
                ("result", models.TextField(blank=True)),
                ("error", models.TextField(blank=True)),
                ("transcript", models.JSONField(default=dict)),
                ("cost", brokers.fields.Exact(default=0)),
                ("alive_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                ("delivered_at", models.DateTimeField(null=True)),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="agents.agent",
                    ),
                ),
                (
                    "caller",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="agents.agent",
                    ),
                ),
                (
                    "parent",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="children",
                        to="agents.agenttask",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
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
                "verbose_name": "task",
                "indexes": [
                    models.Index(
                        condition=models.Q(("status__in", ("queued", "running"))),
                        fields=["status"],
                        name="open_tasks",
                    )
                ],
                "constraints": [
                    models.UniqueConstraint(
                        models.F("agent"),
                        condition=models.Q(("kind", "chat"), ("status__in", ("queued", "running"))),
                        name="one_open_message",
                    )
                ],
            },
        ),
        isolate("agents_agenttask"),
        same_workspace("agents_agenttask", "agent_id", "agents_agent"),
        same_workspace("agents_agenttask", "caller_id", "agents_agent"),
        same_workspace("agents_agenttask", "parent_id", "agents_agenttask"),
    ]
