import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import accounts.encryption
from accounts.row_security import isolate, same_workspace


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0004_kept_replies"),
        ("agents", "0015_reports"),
    ]

    operations = [
        migrations.AddField(
            model_name="report",
            name="research",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="run",
            name="listens",
            field=models.BooleanField(default=False),
        ),
        migrations.AlterField(
            model_name="agent",
            name="kind",
            field=models.CharField(
                choices=[("code", "Code"), ("persona", "Persona"), ("signal", "Signal")],
                default="code",
                max_length=20,
            ),
        ),
        migrations.AlterField(
            model_name="agenttask",
            name="kind",
            field=models.CharField(
                choices=[
                    ("chat", "Chat"),
                    ("task", "Task"),
                    ("consult", "Consult"),
                    ("routine", "Routine"),
                ],
                max_length=10,
            ),
        ),
        migrations.CreateModel(
            name="Alert",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("text", models.TextField()),
                ("fingerprint", models.CharField(max_length=64)),
                (
                    "status",
                    models.CharField(
                        choices=[("accepted", "Accepted"), ("refused", "Refused")], max_length=10
                    ),
                ),
                ("cause", models.TextField(blank=True)),
                ("duplicates", models.PositiveIntegerField(default=0)),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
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
        ),
        migrations.CreateModel(
            name="RemoteServer",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("name", models.CharField(max_length=20)),
                ("encrypted_address", accounts.encryption.Ciphertext()),
                ("encrypted_token", accounts.encryption.Ciphertext(blank=True)),
                ("host", models.TextField()),
                ("tools", models.JSONField(default=dict)),
                ("read_only_tools", models.JSONField(default=list)),
                ("research_tool", models.TextField(blank=True)),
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
                "verbose_name": "MCP server",
            },
        ),
        migrations.CreateModel(
            name="Reversal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("symbol", models.CharField(max_length=40)),
                ("intent", models.JSONField()),
                (
                    "alert",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="agents.alert",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="agents.run",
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
            name="Routine",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("name", models.CharField(max_length=60)),
                ("description", models.TextField(blank=True)),
                ("code", models.TextField()),
                ("version", models.PositiveIntegerField(default=1)),
                ("by_agent", models.BooleanField(default=False)),
                (
                    "agent",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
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
        ),
        migrations.CreateModel(
            name="SignalAddress",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=64, unique=True)),
                (
                    "agent",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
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
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="ToolRequest",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("tool", models.TextField()),
                ("tool_name", models.CharField(max_length=64)),
                ("arguments", models.JSONField()),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("approved", "Approved"),
                            ("calling", "Calling"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                            ("rejected", "Rejected"),
                            ("expired", "Expired"),
                        ],
                        default="pending",
                        max_length=10,
                    ),
                ),
                ("result", models.TextField(blank=True)),
                ("expires_at", models.DateTimeField()),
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
                    "server",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="agents.remoteserver",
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
                "verbose_name": "tool call",
            },
        ),
        migrations.AddIndex(
            model_name="alert",
            index=models.Index(
                models.F("agent"), models.F("fingerprint"), name="alerts_by_fingerprint"
            ),
        ),
        migrations.AddIndex(
            model_name="alert",
            index=models.Index(models.F("agent"), models.F("created_at"), name="alerts_by_time"),
        ),
        migrations.AddConstraint(
            model_name="remoteserver",
            constraint=models.UniqueConstraint(
                models.F("workspace"), models.F("name"), name="one_remote_server"
            ),
        ),
        migrations.AddConstraint(
            model_name="routine",
            constraint=models.UniqueConstraint(
                fields=("workspace", "agent", "name"), name="one_routine", nulls_distinct=False
            ),
        ),
        migrations.AddIndex(
            model_name="toolrequest",
            index=models.Index(
                models.F("expires_at"),
                condition=models.Q(("status__in", ("pending", "approved", "calling"))),
                name="waiting_calls",
            ),
        ),
        isolate("agents_alert"),
        same_workspace("agents_alert", "agent_id", "agents_agent"),
        isolate("agents_remoteserver"),
        isolate("agents_reversal"),
        same_workspace("agents_reversal", "run_id", "agents_run"),
        same_workspace("agents_reversal", "alert_id", "agents_alert"),
        isolate("agents_routine"),
        same_workspace("agents_routine", "agent_id", "agents_agent"),
        isolate("agents_signaladdress"),
        same_workspace("agents_signaladdress", "agent_id", "agents_agent"),
        isolate("agents_toolrequest"),
        same_workspace("agents_toolrequest", "agent_id", "agents_agent"),
        same_workspace("agents_toolrequest", "server_id", "agents_remoteserver"),
    ]
