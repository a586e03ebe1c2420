import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import accounts.encryption
import brokers.fields


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0002_row_security"),
        ("agents", "0005_feeds"),
    ]

    operations = [
        migrations.CreateModel(
            name="AgentBudget",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("monthly_budget", brokers.fields.Exact()),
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
            name="WorkspaceModel",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("label", models.CharField(max_length=100)),
                ("provider", models.CharField(max_length=20)),
                ("name", models.CharField(max_length=200)),
                ("address", models.CharField(blank=True, max_length=500)),
                ("encrypted_key", accounts.encryption.Ciphertext(blank=True)),
                ("input_price", brokers.fields.Exact(null=True)),
                ("output_price", brokers.fields.Exact(null=True)),
                ("training_cutoff", models.DateField(null=True)),
                ("max_output_tokens", models.PositiveIntegerField(default=4096)),
                (
                    "output_mode",
                    models.CharField(
                        choices=[
                            ("auto", "Chosen for the provider"),
                            ("native", "The server enforces the schema"),
                            ("prompted", "The prompt describes the schema"),
                        ],
                        default="auto",
                        max_length=10,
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
                "verbose_name": "model",
            },
        ),
        migrations.CreateModel(
            name="ModelCharge",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("time", models.DateTimeField(default=django.utils.timezone.now)),
                ("agent_id", models.UUIDField(null=True)),
                ("backtest_id", models.UUIDField(db_index=True, null=True)),
                ("purpose", models.TextField()),
                ("model_key", models.CharField(max_length=40)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("reserved", "Reserved"),
                            ("settled", "Settled"),
                            ("replayed", "Replayed"),
                        ],
                        max_length=10,
                    ),
                ),
                ("input_tokens", models.PositiveIntegerField(default=0)),
                ("output_tokens", models.PositiveIntegerField(default=0)),
                ("cost", brokers.fields.Exact(null=True)),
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
                    models.Index(fields=["workspace", "time"], name="charges_by_time"),
                    models.Index(fields=["agent_id"], name="charges_by_agent"),
                ],
            },
        ),
        migrations.CreateModel(
            name="RecordedReply",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=64)),
                ("text", models.TextField()),
                ("cut_off", models.BooleanField()),
                ("input_tokens", models.PositiveIntegerField()),
                ("output_tokens", models.PositiveIntegerField()),
                ("cost", brokers.fields.Exact()),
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
                        models.F("workspace"), models.F("digest"), name="one_recorded_reply"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="ModelPolicy",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("monthly_budget", brokers.fields.Exact(null=True)),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="accounts.workspace",
                    ),
                ),
                (
                    "default",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="agents.workspacemodel",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(models.F("workspace"), name="one_model_policy")
                ],
            },
        ),
    ]
