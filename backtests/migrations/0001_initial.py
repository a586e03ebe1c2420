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
        ("agents", "0001_initial"),
        ("market", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        CreateTogether(
            migrations.CreateModel(
                name="Backtest",
                fields=[
                    ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                    ("dataset_sha256", models.CharField(max_length=64)),
                    ("start", models.DateField(null=True)),
                    ("end", models.DateField(null=True)),
                    ("settings", models.JSONField()),
                    ("params", models.JSONField()),
                    ("sealed", models.BooleanField()),
                    ("envelope", models.JSONField(default=dict)),
                    ("goals", models.JSONField(default=list)),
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
                            max_length=20,
                        ),
                    ),
                    ("progress", models.FloatField(default=0)),
                    ("heartbeat_at", models.DateTimeField()),
                    ("started_at", models.DateTimeField(null=True)),
                    ("finished_at", models.DateTimeField(null=True)),
                    ("error", models.TextField(blank=True)),
                    ("bars", models.PositiveIntegerField(null=True)),
                    ("metrics", models.JSONField(null=True)),
                    ("warnings", models.JSONField(default=list)),
                    ("ignored", models.JSONField(default=dict)),
                    (
                        "dataset",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.PROTECT,
                            related_name="+",
                            to="market.dataset",
                        ),
                    ),
                    (
                        "library",
                        models.ForeignKey(
                            null=True,
                            on_delete=django.db.models.deletion.RESTRICT,
                            related_name="+",
                            to="agents.pinnedlibrary",
                        ),
                    ),
                    (
                        "requested_by",
                        models.ForeignKey(
                            null=True,
                            on_delete=django.db.models.deletion.SET_NULL,
                            related_name="+",
                            to=settings.AUTH_USER_MODEL,
                        ),
                    ),
                    (
                        "version",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="backtests",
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
                name="BacktestDecision",
                fields=[
                    (
                        "id",
                        models.BigAutoField(
                            auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                        ),
                    ),
                    ("number", models.PositiveIntegerField()),
                    ("time", models.DateTimeField()),
                    ("equity", models.FloatField()),
                    ("moves", models.JSONField()),
                    ("context", models.TextField()),
                    ("notices", models.JSONField()),
                    ("steps", models.JSONField()),
                    ("input_tokens", models.PositiveIntegerField()),
                    ("output_tokens", models.PositiveIntegerField()),
                    ("cost", brokers.fields.Exact()),
                    (
                        "backtest",
                        models.ForeignKey(
                            db_index=False,
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="decisions",
                            to="backtests.backtest",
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
                name="BacktestDetail",
                fields=[
                    (
                        "id",
                        models.BigAutoField(
                            auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                        ),
                    ),
                    ("output", models.TextField(blank=True)),
                    ("final_state", models.JSONField(default=dict)),
                    ("snapshots", models.JSONField(default=list)),
                    ("equity", models.BinaryField(default=b"")),
                    ("outline", models.BinaryField(default=b"")),
                    ("breakdown", models.JSONField(default=dict)),
                    (
                        "backtest",
                        models.OneToOneField(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="detail",
                            to="backtests.backtest",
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
                name="BacktestTrade",
                fields=[
                    (
                        "id",
                        models.BigAutoField(
                            auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                        ),
                    ),
                    ("number", models.PositiveIntegerField()),
                    ("symbol", models.CharField(max_length=40)),
                    (
                        "side",
                        models.CharField(
                            choices=[("long", "long"), ("short", "short")], max_length=5
                        ),
                    ),
                    ("entry_time", models.DateTimeField()),
                    ("exit_time", models.DateTimeField()),
                    ("quantity", models.FloatField()),
                    ("entry_price", models.FloatField()),
                    ("exit_price", models.FloatField()),
                    ("pnl", models.FloatField()),
                    ("fees", models.FloatField()),
                    ("exit_reason", models.TextField()),
                    ("entry_reason", models.TextField(blank=True)),
                    ("stop_loss", models.FloatField(null=True)),
                    ("take_profit", models.FloatField(null=True)),
                    ("best_excursion", models.FloatField(null=True)),
                    ("worst_excursion", models.FloatField(null=True)),
                    (
                        "backtest",
                        models.ForeignKey(
                            db_index=False,
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="trades",
                            to="backtests.backtest",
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
                name="Cycle",
                fields=[
                    ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                    ("terms", models.JSONField()),
                    ("choices", models.JSONField()),
                    ("trigger", models.CharField(max_length=20)),
                    ("backtest_id", models.UUIDField(null=True)),
                    ("seen_from", models.DateTimeField()),
                    ("seen_to", models.DateTimeField()),
                    ("prices", models.JSONField(default=list)),
                    ("synthetic", models.BooleanField(default=False)),
                    ("tested_from", models.DateTimeField()),
                    ("tested_to", models.DateTimeField()),
                    ("status", models.CharField(default="queued", max_length=20)),
                    ("progress", models.FloatField(default=0)),
                    ("heartbeat_at", models.DateTimeField()),
                    ("started_at", models.DateTimeField(null=True)),
                    ("finished_at", models.DateTimeField(null=True)),
                    ("error", models.TextField(blank=True)),
                    ("deaths", models.PositiveSmallIntegerField(default=0)),
                    ("summaries", models.JSONField(default=list)),
                    ("findings", models.JSONField(default=list)),
                    ("contradictions", models.JSONField(default=list)),
                    (
                        "agent",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="cycles",
                            to="agents.agent",
                        ),
                    ),
                    (
                        "library",
                        models.ForeignKey(
                            null=True,
                            on_delete=django.db.models.deletion.RESTRICT,
                            related_name="+",
                            to="agents.pinnedlibrary",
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
                name="Candidate",
                fields=[
                    (
                        "id",
                        models.BigAutoField(
                            auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                        ),
                    ),
                    ("number", models.PositiveSmallIntegerField()),
                    ("kind", models.CharField(max_length=10)),
                    ("idea", models.TextField()),
                    ("value", models.JSONField()),
                    ("substance", models.CharField(max_length=64)),
                    ("folds", models.JSONField(default=list)),
                    ("metrics", models.JSONField(null=True)),
                    ("gates", models.JSONField(default=list)),
                    ("passed", models.BooleanField(null=True)),
                    ("is_winner", models.BooleanField(default=False)),
                    (
                        "workspace",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="+",
                            to="accounts.workspace",
                        ),
                    ),
                    (
                        "cycle",
                        models.ForeignKey(
                            db_index=False,
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="candidates",
                            to="backtests.cycle",
                        ),
                    ),
                ],
                options={
                    "ordering": ["number"],
                },
            ),
            migrations.CreateModel(
                name="DailyNote",
                fields=[
                    (
                        "id",
                        models.BigAutoField(
                            auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                        ),
                    ),
                    ("day", models.DateField()),
                    ("observations", models.JSONField()),
                    ("errors", models.JSONField()),
                    ("opportunities", models.JSONField()),
                    (
                        "agent",
                        models.ForeignKey(
                            db_index=False,
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="daily_notes",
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
                name="DriftAlert",
                fields=[
                    (
                        "id",
                        models.BigAutoField(
                            auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                        ),
                    ),
                    ("side", models.CharField(max_length=10)),
                    (
                        "run",
                        models.ForeignKey(
                            db_index=False,
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="drift_alerts",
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
            ),
            migrations.CreateModel(
                name="DriftRule",
                fields=[
                    (
                        "id",
                        models.BigAutoField(
                            auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                        ),
                    ),
                    (
                        "agent",
                        models.OneToOneField(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="drift_rule",
                            to="agents.agent",
                        ),
                    ),
                    (
                        "set_by",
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
                    "abstract": False,
                },
            ),
            migrations.CreateModel(
                name="Evolution",
                fields=[
                    (
                        "id",
                        models.BigAutoField(
                            auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                        ),
                    ),
                    ("choices", models.JSONField(default=dict)),
                    ("is_watched", models.BooleanField(default=False)),
                    ("looked_at", models.DateTimeField()),
                    ("warnings", models.JSONField(default=list)),
                    ("trouble", models.TextField(blank=True)),
                    ("journal_due_at", models.DateTimeField(null=True)),
                    (
                        "agent",
                        models.OneToOneField(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="evolution",
                            to="agents.agent",
                        ),
                    ),
                    (
                        "set_by",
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
                    "abstract": False,
                },
            ),
            migrations.CreateModel(
                name="FurtherDataset",
                fields=[
                    (
                        "id",
                        models.BigAutoField(
                            auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                        ),
                    ),
                    (
                        "backtest",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="further_datasets",
                            to="backtests.backtest",
                        ),
                    ),
                    (
                        "dataset",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.PROTECT,
                            related_name="+",
                            to="market.dataset",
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
                    "ordering": ["id"],
                },
            ),
            migrations.CreateModel(
                name="Lesson",
                fields=[
                    ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                    ("kind", models.CharField(max_length=20)),
                    ("text", models.TextField()),
                    ("evidence", models.JSONField()),
                    ("retirement", models.JSONField(null=True)),
                    (
                        "agent",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="lessons",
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
                name="Optimisation",
                fields=[
                    ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                    ("prices", models.JSONField()),
                    ("synthetic", models.BooleanField()),
                    ("first_day", models.DateField()),
                    ("last_day", models.DateField()),
                    ("settings", models.JSONField()),
                    ("params", models.JSONField()),
                    ("choices", models.JSONField()),
                    ("workers", models.PositiveSmallIntegerField()),
                    ("status", models.CharField(default="queued", max_length=20)),
                    ("heartbeat_at", models.DateTimeField()),
                    ("finished_at", models.DateTimeField(null=True)),
                    ("error", models.TextField(blank=True)),
                    ("report", models.JSONField(null=True)),
                    (
                        "library",
                        models.ForeignKey(
                            null=True,
                            on_delete=django.db.models.deletion.RESTRICT,
                            related_name="+",
                            to="agents.pinnedlibrary",
                        ),
                    ),
                    (
                        "requested_by",
                        models.ForeignKey(
                            null=True,
                            on_delete=django.db.models.deletion.SET_NULL,
                            related_name="+",
                            to=settings.AUTH_USER_MODEL,
                        ),
                    ),
                    (
                        "version",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="optimisations",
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
                options={
                    "abstract": False,
                },
            ),
            migrations.CreateModel(
                name="PersonaRun",
                fields=[
                    (
                        "id",
                        models.BigAutoField(
                            auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                        ),
                    ),
                    ("decide_every", models.PositiveIntegerField()),
                    ("planned_decisions", models.PositiveIntegerField()),
                    ("blind", models.BooleanField()),
                    ("model_key", models.CharField(blank=True, max_length=40)),
                    ("model", models.TextField(blank=True)),
                    ("priced", models.BooleanField(default=False)),
                    ("training_cutoff", models.DateField(null=True)),
                    (
                        "hindsight",
                        models.CharField(
                            blank=True,
                            choices=[
                                ("before_cutoff", "Before cut-off"),
                                ("unknown_cutoff", "Cut-off unknown"),
                            ],
                            max_length=20,
                        ),
                    ),
                    ("stop_requested", models.BooleanField(default=False)),
                    ("stopped_at", models.DateTimeField(null=True)),
                    ("why_no_trades", models.JSONField(default=list)),
                    (
                        "backtest",
                        models.OneToOneField(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="persona",
                            to="backtests.backtest",
                        ),
                    ),
                    (
                        "repeats",
                        models.ForeignKey(
                            null=True,
                            on_delete=django.db.models.deletion.SET_NULL,
                            related_name="+",
                            to="backtests.backtest",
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
                name="Promotion",
                fields=[
                    ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                    ("version", models.PositiveIntegerField()),
                    ("before", models.JSONField()),
                    ("after", models.JSONField()),
                    ("confirmed_by", models.TextField(blank=True)),
                    ("rolled_back_at", models.DateTimeField(null=True)),
                    (
                        "agent",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="promotions",
                            to="agents.agent",
                        ),
                    ),
                    (
                        "cycle",
                        models.OneToOneField(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="promotion",
                            to="backtests.cycle",
                        ),
                    ),
                    (
                        "parent",
                        models.ForeignKey(
                            null=True,
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="+",
                            to="backtests.promotion",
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
                name="Requirements",
                fields=[
                    (
                        "id",
                        models.BigAutoField(
                            auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                        ),
                    ),
                    ("backtested", models.BooleanField(default=False)),
                    ("validated", models.BooleanField(default=False)),
                    ("on_paper", models.BooleanField(default=False)),
                    ("paper_days", models.PositiveSmallIntegerField(default=0)),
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
                    "verbose_name_plural": "requirements",
                },
            ),
            migrations.CreateModel(
                name="Trial",
                fields=[
                    (
                        "id",
                        models.BigAutoField(
                            auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                        ),
                    ),
                    ("number", models.PositiveIntegerField()),
                    ("place", models.JSONField()),
                    ("fold", models.PositiveSmallIntegerField(null=True)),
                    ("lane", models.UUIDField(null=True)),
                    ("claimed_at", models.DateTimeField(null=True)),
                    ("claims", models.PositiveSmallIntegerField(default=0)),
                    ("is_done", models.BooleanField(default=False)),
                    ("metrics", models.JSONField(default=dict)),
                    ("returns", models.BinaryField(default=b"")),
                    ("error", models.TextField(blank=True)),
                    (
                        "optimisation",
                        models.ForeignKey(
                            db_index=False,
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="trials",
                            to="backtests.optimisation",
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
                name="Attempt",
                fields=[
                    (
                        "id",
                        models.BigAutoField(
                            auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                        ),
                    ),
                    ("family", models.UUIDField()),
                    ("substance", models.CharField(max_length=64)),
                    ("doubted_code", models.CharField(blank=True, max_length=64)),
                    ("symbol", models.CharField(max_length=40)),
                    ("first_day", models.DateField()),
                    ("last_day", models.DateField()),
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
                            models.F("workspace"),
                            models.F("family"),
                            models.F("substance"),
                            models.F("symbol"),
                            models.F("first_day"),
                            models.F("last_day"),
                            name="one_attempt",
                        )
                    ],
                },
            ),
            migrations.AddIndex(
                model_name="backtest",
                index=models.Index(
                    models.F("heartbeat_at"),
                    condition=models.Q(("status__in", ["queued", "running"])),
                    name="unfinished_backtests",
                ),
            ),
            migrations.AddConstraint(
                model_name="backtestdecision",
                constraint=models.UniqueConstraint(
                    models.F("backtest"), models.F("number"), name="one_backtest_decision"
                ),
            ),
            migrations.AddConstraint(
                model_name="backtesttrade",
                constraint=models.UniqueConstraint(
                    models.F("backtest"), models.F("number"), name="one_backtest_trade"
                ),
            ),
            migrations.AddConstraint(
                model_name="cycle",
                constraint=models.UniqueConstraint(
                    models.F("agent"),
                    condition=models.Q(("status__in", ["queued", "running"])),
                    name="one_cycle",
                ),
            ),
            migrations.AddConstraint(
                model_name="candidate",
                constraint=models.UniqueConstraint(
                    models.F("cycle"), models.F("number"), name="one_candidate"
                ),
            ),
            migrations.AddConstraint(
                model_name="dailynote",
                constraint=models.UniqueConstraint(
                    models.F("agent"), models.F("day"), name="one_daily_note"
                ),
            ),
            migrations.AddConstraint(
                model_name="driftalert",
                constraint=models.UniqueConstraint(
                    models.F("run"), models.F("side"), name="one_drift_alert"
                ),
            ),
            migrations.AddConstraint(
                model_name="requirements",
                constraint=models.UniqueConstraint(
                    models.F("workspace"), name="one_set_of_requirements"
                ),
            ),
            migrations.AddConstraint(
                model_name="trial",
                constraint=models.UniqueConstraint(
                    models.F("optimisation"), models.F("number"), name="one_trial"
                ),
            ),
        )
    ]
