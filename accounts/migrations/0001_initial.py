import uuid

import django.core.serializers.json
import django.db.models.deletion
import django.db.models.functions.datetime
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import accounts.encryption
from accounts.first_schema import CreateTogether


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
    ]

    operations = [
        CreateTogether(
            migrations.CreateModel(
                name="Workspace",
                fields=[
                    ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                    ("name", models.CharField(max_length=100)),
                    (
                        "created_at",
                        models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                    ),
                ],
            ),
            migrations.CreateModel(
                name="User",
                fields=[
                    (
                        "id",
                        models.BigAutoField(
                            auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                        ),
                    ),
                    ("password", models.CharField(max_length=128, verbose_name="password")),
                    (
                        "last_login",
                        models.DateTimeField(blank=True, null=True, verbose_name="last login"),
                    ),
                    (
                        "is_superuser",
                        models.BooleanField(
                            default=False,
                            help_text="Designates that this user has all permissions without explicitly assigning them.",
                            verbose_name="superuser status",
                        ),
                    ),
                    ("email", models.EmailField(max_length=254, unique=True)),
                    ("is_active", models.BooleanField(default=True)),
                    ("is_staff", models.BooleanField(default=False)),
                    ("last_workspace_id", models.UUIDField(blank=True, null=True)),
                    ("date_joined", models.DateTimeField(default=django.utils.timezone.now)),
                    (
                        "groups",
                        models.ManyToManyField(
                            blank=True,
                            help_text="The groups this user belongs to. A user will get all permissions granted to each of their groups.",
                            related_name="user_set",
                            related_query_name="user",
                            to="auth.group",
                            verbose_name="groups",
                        ),
                    ),
                    (
                        "user_permissions",
                        models.ManyToManyField(
                            blank=True,
                            help_text="Specific permissions for this user.",
                            related_name="user_set",
                            related_query_name="user",
                            to="auth.permission",
                            verbose_name="user permissions",
                        ),
                    ),
                ],
                options={
                    "abstract": False,
                },
            ),
            migrations.CreateModel(
                name="Membership",
                fields=[
                    ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                    (
                        "role",
                        models.CharField(
                            choices=[
                                ("owner", "Owner"),
                                ("trader", "Trader"),
                                ("risk_officer", "Risk officer"),
                                ("viewer", "Viewer"),
                            ],
                            max_length=20,
                        ),
                    ),
                    (
                        "user",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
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
                    "verbose_name": "member",
                },
            ),
            migrations.CreateModel(
                name="Channel",
                fields=[
                    ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                    (
                        "service",
                        models.CharField(
                            choices=[
                                ("email", "Email"),
                                ("telegram", "Telegram"),
                                ("slack", "Slack"),
                                ("discord", "Discord"),
                                ("webhook", "Webhook"),
                            ],
                            max_length=10,
                        ),
                    ),
                    ("name", models.CharField(max_length=100)),
                    ("kinds", models.JSONField()),
                    ("enabled", models.BooleanField(default=True)),
                    ("target", models.TextField()),
                    ("encrypted_destination", accounts.encryption.Ciphertext()),
                    ("encrypted_signing_secret", accounts.encryption.Ciphertext(blank=True)),
                    ("free_at", models.DateTimeField(default=django.utils.timezone.now)),
                    ("delivered_at", models.DateTimeField(null=True)),
                    ("failures_in_a_row", models.PositiveIntegerField(default=0)),
                    ("failed_at", models.DateTimeField(null=True)),
                    ("last_failure", models.TextField(blank=True)),
                    (
                        "member",
                        models.ForeignKey(
                            null=True,
                            on_delete=django.db.models.deletion.CASCADE,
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
                options={
                    "abstract": False,
                },
            ),
            migrations.CreateModel(
                name="ReadMark",
                fields=[
                    (
                        "id",
                        models.BigAutoField(
                            auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                        ),
                    ),
                    ("through", models.DateTimeField()),
                    (
                        "membership",
                        models.OneToOneField(
                            on_delete=django.db.models.deletion.CASCADE,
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
                options={
                    "abstract": False,
                },
            ),
            migrations.CreateModel(
                name="Notification",
                fields=[
                    ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                    (
                        "kind",
                        models.CharField(
                            choices=[
                                ("approval", "Approval needed"),
                                ("fill", "Fill"),
                                ("breaker", "Breaker"),
                                ("kill", "Kill"),
                                ("stale_feed", "Stale feed"),
                                ("unknown_order", "Unknown order"),
                                ("report", "Report"),
                                ("drift", "Drift"),
                                ("evolution", "Evolution"),
                                ("message", "Agent's message"),
                            ],
                            max_length=20,
                        ),
                    ),
                    ("title", models.TextField()),
                    ("body", models.TextField(blank=True)),
                    ("link", models.TextField(blank=True)),
                    (
                        "data",
                        models.JSONField(
                            default=dict, encoder=django.core.serializers.json.DjangoJSONEncoder
                        ),
                    ),
                    ("key", models.TextField()),
                    ("source", models.UUIDField(null=True)),
                    ("routed", models.BooleanField(default=False)),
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
                name="KeptReply",
                fields=[
                    (
                        "id",
                        models.BigAutoField(
                            auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                        ),
                    ),
                    ("key", models.CharField(max_length=255)),
                    ("fingerprint", models.CharField(max_length=64)),
                    ("status", models.PositiveSmallIntegerField()),
                    ("body", accounts.encryption.Ciphertext()),
                    ("time", models.DateTimeField()),
                    (
                        "membership",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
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
                name="Invitation",
                fields=[
                    ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                    ("email", models.EmailField(max_length=254)),
                    (
                        "role",
                        models.CharField(
                            choices=[
                                ("owner", "Owner"),
                                ("trader", "Trader"),
                                ("risk_officer", "Risk officer"),
                                ("viewer", "Viewer"),
                            ],
                            max_length=20,
                        ),
                    ),
                    ("digest", models.CharField(max_length=64, unique=True)),
                    ("expires_at", models.DateTimeField()),
                    (
                        "invited_by",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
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
                name="Delivery",
                fields=[
                    ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                    (
                        "status",
                        models.CharField(
                            choices=[
                                ("waiting", "Waiting"),
                                ("delivered", "Delivered"),
                                ("failed", "Failed"),
                            ],
                            default="waiting",
                            max_length=10,
                        ),
                    ),
                    ("due_at", models.DateTimeField(default=django.utils.timezone.now)),
                    ("attempts", models.JSONField(default=list)),
                    (
                        "channel",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="deliveries",
                            to="accounts.channel",
                        ),
                    ),
                    (
                        "notification",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="+",
                            to="accounts.notification",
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
                    "verbose_name_plural": "deliveries",
                },
            ),
            migrations.CreateModel(
                name="AuditEntry",
                fields=[
                    (
                        "id",
                        models.BigAutoField(
                            auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                        ),
                    ),
                    (
                        "time",
                        models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                    ),
                    ("action", models.CharField(max_length=60)),
                    ("summary", models.TextField()),
                    ("details", models.JSONField(default=dict)),
                    (
                        "user",
                        models.ForeignKey(
                            null=True,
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
                    "verbose_name_plural": "audit entries",
                },
            ),
            migrations.CreateModel(
                name="ApiToken",
                fields=[
                    ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                    ("name", models.CharField(max_length=100)),
                    ("scopes", models.JSONField()),
                    ("digest", models.CharField(max_length=64, unique=True)),
                    ("last_characters", models.CharField(max_length=4)),
                    ("last_used_at", models.DateTimeField(null=True)),
                    ("revoked_at", models.DateTimeField(null=True)),
                    (
                        "membership",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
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
                options={
                    "verbose_name": "token",
                },
            ),
            migrations.AddIndex(
                model_name="notification",
                index=models.Index(
                    models.F("workspace"), models.F("created_at"), name="notifications_by_time"
                ),
            ),
            migrations.AddIndex(
                model_name="notification",
                index=models.Index(
                    models.F("workspace"), condition=models.Q(("routed", False)), name="unrouted"
                ),
            ),
            migrations.AddConstraint(
                model_name="notification",
                constraint=models.UniqueConstraint(
                    models.F("workspace"), models.F("key"), name="one_notification"
                ),
            ),
            migrations.AddConstraint(
                model_name="membership",
                constraint=models.UniqueConstraint(
                    models.F("workspace"), models.F("user"), name="one_membership"
                ),
            ),
            migrations.AddIndex(
                model_name="keptreply",
                index=models.Index(
                    models.F("workspace"), models.F("time"), name="kept_replies_by_age"
                ),
            ),
            migrations.AddConstraint(
                model_name="keptreply",
                constraint=models.UniqueConstraint(
                    models.F("membership"), models.F("key"), name="one_kept_reply"
                ),
            ),
            migrations.AddConstraint(
                model_name="invitation",
                constraint=models.UniqueConstraint(
                    models.F("workspace"), models.F("email"), name="one_invitation"
                ),
            ),
            migrations.AddIndex(
                model_name="delivery",
                index=models.Index(
                    models.F("channel"),
                    models.F("due_at"),
                    condition=models.Q(("status", "waiting")),
                    name="waiting_deliveries",
                ),
            ),
        )
    ]
