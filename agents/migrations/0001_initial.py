import uuid

import django.db.models.deletion
import django.db.models.functions.datetime
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import accounts.encryption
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
                name="Agent",
                fields=[
                    ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                    ("name", models.CharField(max_length=100)),
                    ("description", models.TextField(blank=True)),
                    ("slug", models.CharField(blank=True, max_length=60)),
                    (
                        "kind",
                        models.CharField(
                            choices=[
                                ("code", "Code"),
                                ("persona", "Persona"),
                                ("signal", "Signal"),
                            ],
                            default="code",
                            max_length=20,
                        ),
                    ),
                    (
                        "status",
                        models.CharField(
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
                    ("error_log", models.TextField(blank=True)),
                    ("version", models.PositiveIntegerField(default=1)),
                    ("persona", models.JSONField(default=dict)),
                    ("params", models.JSONField(default=dict)),
                    ("settings", models.JSONField(default=dict)),
                    ("symbols", models.JSONField(default=list)),
                    ("interval", models.CharField(blank=True, max_length=20)),
                    ("warmup_bars", models.PositiveIntegerField(null=True)),
                    (
                        "autonomy",
                        models.CharField(
                            choices=[
                                ("advisory", "advisory"),
                                ("approval", "approval"),
                                ("full_auto", "full_auto"),
                            ],
                            default="advisory",
                            max_length=10,
                        ),
                    ),
                    ("envelope", models.JSONField(default=dict)),
                    ("goals", models.JSONField(default=list)),
                    ("tools", models.JSONField(null=True)),
                    ("tool_budget", models.JSONField(default=dict)),
                    ("lineage", models.JSONField(default=list)),
                    ("updated_at", models.DateTimeField(auto_now=True)),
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
                name="AgentTask",
                fields=[
                    ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                    (
                        "kind",
                        models.CharField(
                            choices=[
                                ("chat", "Chat"),
                                ("task", "Task"),
                                ("consult", "Consult"),
                                ("routine", "Routine"),
                            ],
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
                },
            ),
            migrations.CreateModel(
                name="AgentVersion",
                fields=[
                    ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                    ("number", models.PositiveIntegerField()),
                    ("code", models.TextField()),
                    ("prompt", models.TextField(blank=True)),
                    ("choices", models.JSONField(default=dict)),
                    (
                        "agent",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="versions",
                            to="agents.agent",
                        ),
                    ),
                    (
                        "author",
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
                            choices=[("accepted", "Accepted"), ("refused", "Refused")],
                            max_length=10,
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
                name="CustomIndicator",
                fields=[
                    ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                    ("name", models.CharField(max_length=60)),
                    ("version", models.PositiveIntegerField(default=1)),
                    ("updated_at", models.DateTimeField(auto_now=True)),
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
                name="Debate",
                fields=[
                    ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                    ("model", models.TextField(blank=True)),
                    ("context", models.TextField(blank=True)),
                    ("notices", models.JSONField(default=list)),
                    ("steps", models.JSONField(default=list)),
                    ("cost", brokers.fields.Exact(default=0)),
                    ("question", models.TextField(blank=True)),
                    (
                        "status",
                        models.CharField(
                            choices=[
                                ("queued", "Queued"),
                                ("running", "Running"),
                                ("done", "Done"),
                                ("failed", "Failed"),
                            ],
                            default="queued",
                            max_length=10,
                        ),
                    ),
                    ("error", models.TextField(blank=True)),
                    ("moves", models.JSONField(default=list)),
                    ("prices", models.JSONField(default=dict)),
                    ("changed_at", models.DateTimeField(auto_now=True)),
                    ("sent_at", models.DateTimeField(null=True)),
                    (
                        "account",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.PROTECT,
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
                name="IndicatorVersion",
                fields=[
                    ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                    ("number", models.PositiveIntegerField()),
                    ("code", models.TextField()),
                    (
                        "author",
                        models.ForeignKey(
                            null=True,
                            on_delete=django.db.models.deletion.SET_NULL,
                            related_name="+",
                            to=settings.AUTH_USER_MODEL,
                        ),
                    ),
                    (
                        "indicator",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="versions",
                            to="agents.customindicator",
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
                name="Insight",
                fields=[
                    ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                    ("model", models.TextField(blank=True)),
                    ("context", models.TextField(blank=True)),
                    ("notices", models.JSONField(default=list)),
                    ("steps", models.JSONField(default=list)),
                    ("cost", brokers.fields.Exact(default=0)),
                    (
                        "agent",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="+",
                            to="agents.agent",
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
                options={
                    "abstract": False,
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
            ),
            migrations.CreateModel(
                name="PinnedLibrary",
                fields=[
                    (
                        "id",
                        models.BigAutoField(
                            auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                        ),
                    ),
                    ("sha256", models.CharField(max_length=64)),
                    ("text", models.TextField()),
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
                name="library",
                field=models.ForeignKey(
                    null=True,
                    on_delete=django.db.models.deletion.RESTRICT,
                    related_name="+",
                    to="agents.pinnedlibrary",
                ),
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
                    ("research", models.JSONField(default=list)),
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
            ),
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
                name="Run",
                fields=[
                    ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                    ("context", models.JSONField()),
                    ("settings", models.JSONField(default=dict)),
                    ("thinks", models.BooleanField(default=False)),
                    ("listens", models.BooleanField(default=False)),
                    ("first_bar", models.PositiveIntegerField(default=0)),
                    ("next_bar", models.PositiveIntegerField(default=0)),
                    ("streams", models.JSONField(default=list)),
                    ("places", models.JSONField(default=list)),
                    ("warmup_bars", models.PositiveIntegerField(default=0)),
                    ("awaits", models.DateTimeField(null=True)),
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
                        "library",
                        models.ForeignKey(
                            null=True,
                            on_delete=django.db.models.deletion.RESTRICT,
                            related_name="+",
                            to="agents.pinnedlibrary",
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
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="+",
                            to="agents.run",
                        ),
                    ),
                ],
                options={
                    "abstract": False,
                },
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
                        "decided_at",
                        models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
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
            migrations.CreateModel(
                name="Session",
                fields=[
                    ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                    ("strategy_key", models.CharField(blank=True, max_length=130)),
                    ("strategy_version", models.PositiveIntegerField(null=True)),
                    ("is_experiment", models.BooleanField()),
                    ("number", models.PositiveIntegerField()),
                    ("config", models.JSONField()),
                    ("tick_count", models.PositiveIntegerField(default=0)),
                    ("next_tick_at", models.DateTimeField(null=True)),
                    ("peak_equity", brokers.fields.Exact(default=0)),
                    ("is_paused", models.BooleanField(default=False)),
                    ("claimed_at", models.DateTimeField(null=True)),
                    ("finished_at", models.DateTimeField(null=True)),
                    ("failure", models.TextField(blank=True)),
                    (
                        "account",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.PROTECT,
                            related_name="+",
                            to="brokers.brokeraccount",
                        ),
                    ),
                    (
                        "agent",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="sessions",
                            to="agents.agent",
                        ),
                    ),
                    (
                        "persona",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="+",
                            to="agents.agentversion",
                        ),
                    ),
                    (
                        "run",
                        models.OneToOneField(
                            null=True,
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="session",
                            to="agents.run",
                        ),
                    ),
                    (
                        "seen_by",
                        models.ForeignKey(
                            null=True,
                            on_delete=django.db.models.deletion.PROTECT,
                            related_name="+",
                            to=settings.AUTH_USER_MODEL,
                        ),
                    ),
                    (
                        "started_by",
                        models.ForeignKey(
                            null=True,
                            on_delete=django.db.models.deletion.SET_NULL,
                            related_name="+",
                            to="accounts.membership",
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
                name="JournalNote",
                fields=[
                    (
                        "id",
                        models.BigAutoField(
                            auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                        ),
                    ),
                    ("is_learning", models.BooleanField()),
                    ("time", models.DateTimeField()),
                    ("text", models.TextField()),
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
                    (
                        "session",
                        models.ForeignKey(
                            null=True,
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="notes",
                            to="agents.session",
                        ),
                    ),
                ],
                options={
                    "abstract": False,
                },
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
                name="Strategy",
                fields=[
                    ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                    ("key", models.CharField(max_length=130)),
                    ("version", models.PositiveIntegerField(default=0)),
                    ("proposal", models.JSONField(null=True)),
                    (
                        "agent",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="strategies",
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
                name="StrategyVersion",
                fields=[
                    ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                    ("number", models.PositiveIntegerField()),
                    ("name", models.CharField(max_length=100)),
                    ("description", models.TextField(blank=True)),
                    ("instructions", models.TextField()),
                    ("config", models.JSONField()),
                    ("by_agent", models.BooleanField(default=False)),
                    (
                        "author",
                        models.ForeignKey(
                            null=True,
                            on_delete=django.db.models.deletion.SET_NULL,
                            related_name="+",
                            to=settings.AUTH_USER_MODEL,
                        ),
                    ),
                    (
                        "strategy",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="versions",
                            to="agents.strategy",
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
                model_name="session",
                name="playbook",
                field=models.ForeignKey(
                    null=True,
                    on_delete=django.db.models.deletion.SET_NULL,
                    related_name="+",
                    to="agents.strategyversion",
                ),
            ),
            migrations.CreateModel(
                name="Tick",
                fields=[
                    ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                    ("number", models.PositiveIntegerField()),
                    ("time", models.DateTimeField()),
                    (
                        "status",
                        models.CharField(
                            choices=[
                                ("thinking", "Thinking"),
                                ("done", "Done"),
                                ("failed", "Failed"),
                                ("interrupted", "Interrupted"),
                            ],
                            default="thinking",
                            max_length=12,
                        ),
                    ),
                    ("risk", models.JSONField()),
                    ("transcript", models.JSONField(default=dict)),
                    ("failure", models.TextField(blank=True)),
                    ("withheld", models.JSONField(default=list)),
                    ("cost", brokers.fields.Exact(default=0)),
                    (
                        "session",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="ticks",
                            to="agents.session",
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
            ),
            migrations.AddConstraint(
                model_name="agentaccount",
                constraint=models.UniqueConstraint(
                    models.F("agent"), models.F("account"), name="one_agent_account"
                ),
            ),
            migrations.AddIndex(
                model_name="agenttask",
                index=models.Index(
                    condition=models.Q(("status__in", ("queued", "running"))),
                    fields=["status"],
                    name="open_tasks",
                ),
            ),
            migrations.AddConstraint(
                model_name="agenttask",
                constraint=models.UniqueConstraint(
                    models.F("agent"),
                    condition=models.Q(("kind", "chat"), ("status__in", ("queued", "running"))),
                    name="one_open_message",
                ),
            ),
            migrations.AddConstraint(
                model_name="agentversion",
                constraint=models.UniqueConstraint(
                    models.F("agent"), models.F("number"), name="one_version"
                ),
            ),
            migrations.AddIndex(
                model_name="alert",
                index=models.Index(
                    models.F("agent"), models.F("fingerprint"), name="alerts_by_fingerprint"
                ),
            ),
            migrations.AddIndex(
                model_name="alert",
                index=models.Index(
                    models.F("agent"), models.F("created_at"), name="alerts_by_time"
                ),
            ),
            migrations.AddConstraint(
                model_name="customindicator",
                constraint=models.UniqueConstraint(
                    models.F("workspace"), models.F("name"), name="one_indicator_name"
                ),
            ),
            migrations.AddConstraint(
                model_name="debate",
                constraint=models.UniqueConstraint(
                    models.F("agent"),
                    condition=models.Q(("status__in", ["queued", "running"])),
                    name="one_open_debate",
                ),
            ),
            migrations.AddConstraint(
                model_name="indicatorversion",
                constraint=models.UniqueConstraint(
                    models.F("indicator"), models.F("number"), name="one_indicator_version"
                ),
            ),
            migrations.AddIndex(
                model_name="modelcharge",
                index=models.Index(fields=["workspace", "time"], name="charges_by_time"),
            ),
            migrations.AddIndex(
                model_name="modelcharge",
                index=models.Index(fields=["agent_id"], name="charges_by_agent"),
            ),
            migrations.AddConstraint(
                model_name="pinnedlibrary",
                constraint=models.UniqueConstraint(
                    models.F("workspace"), models.F("sha256"), name="one_pinned_library"
                ),
            ),
            migrations.AddConstraint(
                model_name="agent",
                constraint=models.UniqueConstraint(
                    models.F("workspace"),
                    models.F("slug"),
                    condition=models.Q(("slug", ""), _negated=True),
                    name="one_agent_slug",
                ),
            ),
            migrations.AddConstraint(
                model_name="recordedreply",
                constraint=models.UniqueConstraint(
                    models.F("workspace"), models.F("digest"), name="one_recorded_reply"
                ),
            ),
            migrations.AddConstraint(
                model_name="remoteserver",
                constraint=models.UniqueConstraint(
                    models.F("workspace"), models.F("name"), name="one_remote_server"
                ),
            ),
            migrations.AddIndex(
                model_name="report",
                index=models.Index(
                    models.F("workspace"), models.F("created_at"), name="reports_by_time"
                ),
            ),
            migrations.AddIndex(
                model_name="report",
                index=models.Index(
                    models.F("due_at"),
                    condition=models.Q(("due_at__isnull", False)),
                    name="unfinished",
                ),
            ),
            migrations.AddConstraint(
                model_name="report",
                constraint=models.UniqueConstraint(
                    models.F("account"), models.F("kind"), models.F("day"), name="one_report_a_day"
                ),
            ),
            migrations.AddConstraint(
                model_name="routine",
                constraint=models.UniqueConstraint(
                    fields=("workspace", "agent", "name"), name="one_routine", nulls_distinct=False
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
            migrations.AddConstraint(
                model_name="strategy",
                constraint=models.UniqueConstraint(
                    models.F("workspace"), models.F("key"), name="one_strategy_key"
                ),
            ),
            migrations.AddConstraint(
                model_name="strategyversion",
                constraint=models.UniqueConstraint(
                    models.F("strategy"), models.F("number"), name="one_strategy_version"
                ),
            ),
            migrations.AddConstraint(
                model_name="session",
                constraint=models.UniqueConstraint(
                    models.F("agent"),
                    models.F("is_experiment"),
                    models.F("number"),
                    name="one_session",
                ),
            ),
            migrations.AddConstraint(
                model_name="tick",
                constraint=models.UniqueConstraint(
                    models.F("session"), models.F("number"), name="one_tick"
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
            migrations.AddConstraint(
                model_name="modelpolicy",
                constraint=models.UniqueConstraint(models.F("workspace"), name="one_model_policy"),
            ),
        )
    ]
