import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0002_row_security"),
        ("agents", "0002_row_security"),
        ("brokers", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="agent",
            name="autonomy",
            field=models.CharField(
                choices=[
                    ("advisory", "advisory"),
                    ("approval", "approval"),
                    ("full_auto", "full_auto"),
                ],
                default="advisory",
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="agent",
            name="envelope",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="agent",
            name="goals",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="agent",
            name="interval",
            field=models.CharField(blank=True, max_length=20),
        ),
        migrations.AddField(
            model_name="agent",
            name="symbols",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="agent",
            name="warmup_bars",
            field=models.PositiveIntegerField(null=True),
        ),
        migrations.AlterField(
            model_name="agent",
            name="status",
            field=models.CharField(
                choices=[
                    ("draft", "Draft"),
                    ("ready", "Ready"),
                    ("running", "Running"),
                    ("stopped", "Stopped"),
                    ("halted", "Halted"),
                    ("error", "Error"),
                ],
                max_length=20,
            ),
        ),
        migrations.CreateModel(
            name="AgentAccount",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "account",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="brokers.brokeraccount",
                    ),
                ),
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
        migrations.AddField(
            model_name="agent",
            name="accounts",
            field=models.ManyToManyField(
                related_name="+", through="agents.AgentAccount", to="brokers.brokeraccount"
            ),
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("context", models.JSONField()),
                ("first_bar", models.PositiveIntegerField()),
                ("next_bar", models.PositiveIntegerField()),
                ("calls", models.PositiveIntegerField(default=0)),
                ("epoch", models.PositiveBigIntegerField(default=0)),
                ("due_at", models.DateTimeField()),
                ("output", models.TextField(blank=True)),
                ("ended_at", models.DateTimeField(null=True)),
                ("ending", models.TextField(blank=True)),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="runs",
                        to="agents.agent",
                    ),
                ),
                (
                    "book",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="brokers.book",
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="agents.agentversion",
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
            name="Call",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("bar", models.JSONField()),
                ("callbacks", models.JSONField()),
                ("signal", models.JSONField()),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="accounts.workspace",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="agents.run",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="agentaccount",
            constraint=models.UniqueConstraint(
                models.F("agent"), models.F("account"), name="one_agent_account"
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                models.F("book"), condition=models.Q(("ended_at", None)), name="one_live_run"
            ),
        ),
        migrations.AddConstraint(
            model_name="call",
            constraint=models.UniqueConstraint(
                models.F("run"), models.F("number"), name="one_call"
            ),
        ),
    ]
