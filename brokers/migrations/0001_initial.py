import uuid
from decimal import Decimal

import django.db.models.deletion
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
        ("market", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        CreateTogether(
            migrations.CreateModel(
                name="BrokerAccount",
                fields=[
                    ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                    ("broker", models.CharField(max_length=20)),
                    ("name", models.CharField(max_length=100)),
                    ("deposit", brokers.fields.Exact()),
                    ("fee", brokers.fields.Exact()),
                    ("slippage_bps", brokers.fields.Exact()),
                    ("costs", models.JSONField(default=dict)),
                    ("last_execution", models.CharField(blank=True, max_length=100)),
                    ("feed", models.CharField(blank=True, max_length=60)),
                    ("currency", models.CharField(blank=True, max_length=10)),
                    ("replay_steps", models.PositiveIntegerField(default=0)),
                    ("bars_per_second", models.FloatField(default=0)),
                    ("bars_played", models.PositiveIntegerField(default=0)),
                    ("played_to", models.DateTimeField(default=django.utils.timezone.now)),
                    ("next_bar_at", models.DateTimeField(null=True)),
                    ("external_id", models.CharField(blank=True, max_length=100)),
                    ("market", models.CharField(blank=True, max_length=10)),
                    ("is_live", models.BooleanField(default=False)),
                    ("live_confirmed", models.BooleanField(default=False)),
                    (
                        "health",
                        models.CharField(
                            blank=True,
                            choices=[
                                ("connecting", "Connecting"),
                                ("connected", "Connected"),
                                ("unreachable", "Unreachable"),
                                ("revoked", "Revoked"),
                                ("unlinked", "Unlinked"),
                            ],
                            max_length=12,
                        ),
                    ),
                    ("trouble", models.TextField(blank=True)),
                    ("synced_at", models.DateTimeField(null=True)),
                    ("sync_due_at", models.DateTimeField(null=True)),
                    ("broker_balance", brokers.fields.Exact(default=0)),
                    ("broker_equity", brokers.fields.Exact(default=0)),
                    ("broker_available", brokers.fields.Exact(default=0)),
                    ("stated_abilities", models.JSONField(null=True)),
                    (
                        "replay",
                        models.ForeignKey(
                            null=True,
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
                    "verbose_name": "account",
                },
            ),
            migrations.CreateModel(
                name="Book",
                fields=[
                    ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                    ("agent_id", models.UUIDField()),
                    ("name", models.CharField(max_length=100)),
                    ("capital", brokers.fields.Exact()),
                    ("cash", brokers.fields.Exact()),
                    ("settings", models.JSONField()),
                    ("symbols", models.JSONField(default=list)),
                    ("closed", models.BooleanField(default=False)),
                    ("is_external", models.BooleanField(default=False)),
                    ("flattening", models.CharField(blank=True, max_length=20)),
                    (
                        "workspace",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="+",
                            to="accounts.workspace",
                        ),
                    ),
                    (
                        "account",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.PROTECT,
                            related_name="books",
                            to="brokers.brokeraccount",
                        ),
                    ),
                ],
            ),
            migrations.CreateModel(
                name="AccountEvent",
                fields=[
                    (
                        "id",
                        models.BigAutoField(
                            auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                        ),
                    ),
                    ("event_id", models.CharField(max_length=100)),
                    ("kind", models.CharField(max_length=10)),
                    ("time", models.DateTimeField()),
                    ("symbol", models.CharField(blank=True, max_length=40)),
                    ("amount", brokers.fields.Exact(default=0)),
                    ("quantity", brokers.fields.Exact(default=0)),
                    (
                        "workspace",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="+",
                            to="accounts.workspace",
                        ),
                    ),
                    (
                        "account",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.PROTECT,
                            related_name="events",
                            to="brokers.brokeraccount",
                        ),
                    ),
                ],
            ),
            migrations.CreateModel(
                name="ClosedTrade",
                fields=[
                    (
                        "id",
                        models.BigAutoField(
                            auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                        ),
                    ),
                    ("symbol", models.CharField(max_length=40)),
                    ("side", models.CharField(max_length=5)),
                    ("entry_time", models.DateTimeField()),
                    ("exit_time", models.DateTimeField()),
                    ("quantity", brokers.fields.Exact()),
                    ("entry_price", brokers.fields.Exact()),
                    ("exit_price", brokers.fields.Exact()),
                    ("pnl", brokers.fields.Exact()),
                    ("fees", brokers.fields.Exact()),
                    ("exit_reason", models.TextField()),
                    ("entry_reason", models.TextField(blank=True)),
                    ("stop_loss", brokers.fields.Exact(null=True)),
                    ("take_profit", brokers.fields.Exact(null=True)),
                    (
                        "book",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.PROTECT,
                            related_name="trades",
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
                name="Difference",
                fields=[
                    ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                    ("symbol", models.CharField(max_length=40)),
                    ("ours", brokers.fields.Exact()),
                    ("theirs", brokers.fields.Exact()),
                    ("since", models.DateTimeField(default=django.utils.timezone.now)),
                    ("confirmed", models.BooleanField(default=False)),
                    (
                        "account",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="differences",
                            to="brokers.brokeraccount",
                        ),
                    ),
                    (
                        "book",
                        models.ForeignKey(
                            null=True,
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="+",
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
                name="FurtherReplay",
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
                            related_name="further_replays",
                            to="brokers.brokeraccount",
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
                name="Link",
                fields=[
                    ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                    ("broker", models.CharField(max_length=20)),
                    ("secrets", accounts.encryption.Ciphertext()),
                    ("offers", models.JSONField()),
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
                options={
                    "abstract": False,
                },
            ),
            migrations.AddField(
                model_name="brokeraccount",
                name="link",
                field=models.ForeignKey(
                    null=True,
                    on_delete=django.db.models.deletion.PROTECT,
                    related_name="accounts",
                    to="brokers.link",
                ),
            ),
            migrations.CreateModel(
                name="LinkAttempt",
                fields=[
                    ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                    ("broker", models.CharField(max_length=20)),
                    ("pending", accounts.encryption.Ciphertext()),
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
                    "abstract": False,
                },
            ),
            migrations.CreateModel(
                name="Listing",
                fields=[
                    (
                        "id",
                        models.BigAutoField(
                            auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                        ),
                    ),
                    ("symbol", models.CharField(max_length=40)),
                    ("rules", models.JSONField()),
                    ("first_seen", models.DateTimeField(default=django.utils.timezone.now)),
                    (
                        "account",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="listings",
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
                name="Order",
                fields=[
                    ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                    ("client_id", models.CharField(max_length=120)),
                    (
                        "origin",
                        models.CharField(
                            choices=[
                                ("agent", "Agent"),
                                ("person", "Person"),
                                ("system", "System"),
                                ("external", "External"),
                            ],
                            max_length=10,
                        ),
                    ),
                    ("symbol", models.CharField(max_length=40)),
                    ("action", models.CharField(max_length=5)),
                    ("kind", models.CharField(default="market", max_length=10)),
                    ("price", brokers.fields.Exact(null=True)),
                    ("quantity", brokers.fields.Exact()),
                    ("by_amount", models.BooleanField(default=False)),
                    ("amount", brokers.fields.Exact(null=True)),
                    ("notional", brokers.fields.Exact(default=0)),
                    ("stop_loss", brokers.fields.Exact(null=True)),
                    ("take_profit", brokers.fields.Exact(null=True)),
                    ("at_once", models.BooleanField(default=False)),
                    ("takes_levels", models.BooleanField(default=False)),
                    ("reason", models.TextField(blank=True)),
                    ("quoted", brokers.fields.Exact(null=True)),
                    ("time", models.DateTimeField()),
                    (
                        "status",
                        models.CharField(
                            choices=[
                                ("waiting", "waiting"),
                                ("queued", "queued"),
                                ("sending", "sending"),
                                ("unknown", "unknown"),
                                ("working", "working"),
                                ("filled", "filled"),
                                ("cancelled", "cancelled"),
                                ("rejected", "rejected"),
                                ("voided", "voided"),
                            ],
                            max_length=10,
                        ),
                    ),
                    ("cause", models.TextField(blank=True)),
                    ("cancel_requested", models.BooleanField(default=False)),
                    ("replacement", models.JSONField(null=True)),
                    ("sent_at", models.DateTimeField(null=True)),
                    ("filled", brokers.fields.Exact(default=0)),
                    ("awaits_fills", models.BooleanField(default=False)),
                    ("unseen_since", models.DateTimeField(null=True)),
                    ("reference", models.TextField(blank=True)),
                    ("changed_at", models.DateTimeField(auto_now=True)),
                    (
                        "account",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.PROTECT,
                            related_name="orders",
                            to="brokers.brokeraccount",
                        ),
                    ),
                    (
                        "book",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.PROTECT,
                            related_name="orders",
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
                name="Fill",
                fields=[
                    (
                        "id",
                        models.BigAutoField(
                            auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                        ),
                    ),
                    ("execution_id", models.CharField(max_length=110)),
                    ("quantity", brokers.fields.Exact()),
                    ("price", brokers.fields.Exact()),
                    ("fee", brokers.fields.Exact()),
                    ("time", models.DateTimeField()),
                    (
                        "account",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.PROTECT,
                            related_name="fills",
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
                    (
                        "order",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.PROTECT,
                            related_name="fills",
                            to="brokers.order",
                        ),
                    ),
                ],
            ),
            migrations.CreateModel(
                name="PaperExecution",
                fields=[
                    (
                        "id",
                        models.BigAutoField(
                            auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                        ),
                    ),
                    ("book", models.CharField(max_length=40)),
                    ("symbol", models.CharField(max_length=40)),
                    ("client_id", models.CharField(blank=True, max_length=64)),
                    ("action", models.CharField(max_length=5)),
                    ("quantity", brokers.fields.Exact()),
                    ("price", brokers.fields.Exact()),
                    ("fee", brokers.fields.Exact()),
                    ("time", models.BigIntegerField()),
                    ("level", models.CharField(blank=True, max_length=20)),
                    (
                        "account",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.PROTECT,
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
                name="PaperOrder",
                fields=[
                    (
                        "id",
                        models.BigAutoField(
                            auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                        ),
                    ),
                    ("book", models.CharField(max_length=40)),
                    ("symbol", models.CharField(max_length=40)),
                    ("client_id", models.CharField(max_length=64)),
                    ("action", models.CharField(max_length=5)),
                    ("terms", models.JSONField()),
                    ("quantity", brokers.fields.Exact(null=True)),
                    ("amount", brokers.fields.Exact(null=True)),
                    ("kind", models.CharField(max_length=10)),
                    ("price", brokers.fields.Exact(null=True)),
                    ("stop_loss", brokers.fields.Exact(null=True)),
                    ("take_profit", brokers.fields.Exact(null=True)),
                    ("placed", models.BigIntegerField(null=True)),
                    ("status", models.CharField(max_length=10)),
                    ("cause", models.TextField(blank=True)),
                    (
                        "account",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.PROTECT,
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
                name="PaperPosition",
                fields=[
                    (
                        "id",
                        models.BigAutoField(
                            auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                        ),
                    ),
                    ("book", models.CharField(max_length=40)),
                    ("symbol", models.CharField(max_length=40)),
                    ("direction", models.SmallIntegerField()),
                    ("quantity", brokers.fields.Exact()),
                    ("terms", models.JSONField()),
                    ("stop_loss", brokers.fields.Exact(null=True)),
                    ("take_profit", brokers.fields.Exact(null=True)),
                    ("moved_at", models.BigIntegerField(null=True)),
                    ("earlier_stop_loss", brokers.fields.Exact(null=True)),
                    ("earlier_take_profit", brokers.fields.Exact(null=True)),
                    ("charged_to", models.BigIntegerField(null=True)),
                    ("stopped", models.BooleanField(default=False)),
                    (
                        "account",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.PROTECT,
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
                name="Position",
                fields=[
                    ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                    ("symbol", models.CharField(max_length=40)),
                    ("direction", models.SmallIntegerField()),
                    ("quantity", brokers.fields.Exact()),
                    ("entry_price", brokers.fields.Exact()),
                    ("entry_time", models.DateTimeField()),
                    ("entry_fee", brokers.fields.Exact()),
                    ("entry_reason", models.TextField(blank=True)),
                    ("stop_loss", brokers.fields.Exact(null=True)),
                    ("take_profit", brokers.fields.Exact(null=True)),
                    ("entry_rate", brokers.fields.Exact(default=Decimal("1"))),
                    ("rate", brokers.fields.Exact(default=Decimal("1"))),
                    (
                        "book",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.PROTECT,
                            related_name="positions",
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
                name="Quote",
                fields=[
                    (
                        "id",
                        models.BigAutoField(
                            auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                        ),
                    ),
                    ("symbol", models.CharField(max_length=40)),
                    ("price", brokers.fields.Exact()),
                    ("time", models.DateTimeField()),
                    ("volume", models.FloatField(default=0)),
                    (
                        "account",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="quotes",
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
            migrations.AddConstraint(
                model_name="book",
                constraint=models.UniqueConstraint(
                    models.F("agent_id"), models.F("account"), name="one_book"
                ),
            ),
            migrations.AddConstraint(
                model_name="accountevent",
                constraint=models.UniqueConstraint(
                    models.F("account"), models.F("event_id"), name="one_account_event"
                ),
            ),
            migrations.AddConstraint(
                model_name="brokeraccount",
                constraint=models.UniqueConstraint(
                    models.F("broker"),
                    models.F("external_id"),
                    models.F("is_live"),
                    condition=models.Q(("link__isnull", False)),
                    name="linked_once",
                ),
            ),
            migrations.AddConstraint(
                model_name="listing",
                constraint=models.UniqueConstraint(
                    models.F("account"), models.F("symbol"), name="one_listing"
                ),
            ),
            migrations.AddIndex(
                model_name="order",
                index=models.Index(models.F("account"), models.F("time"), name="orders_by_time"),
            ),
            migrations.AddIndex(
                model_name="order",
                index=models.Index(
                    models.F("account"),
                    condition=models.Q(
                        ("status__in", ["waiting", "queued", "sending", "unknown", "working"])
                    ),
                    name="open_orders",
                ),
            ),
            migrations.AddIndex(
                model_name="order",
                index=models.Index(
                    models.F("book"),
                    condition=models.Q(
                        ("status__in", ["waiting", "queued", "sending", "unknown", "working"])
                    ),
                    name="open_orders_by_book",
                ),
            ),
            migrations.AddConstraint(
                model_name="order",
                constraint=models.UniqueConstraint(
                    models.F("account"), models.F("client_id"), name="one_order"
                ),
            ),
            migrations.AddConstraint(
                model_name="fill",
                constraint=models.UniqueConstraint(
                    models.F("account"), models.F("execution_id"), name="one_fill"
                ),
            ),
            migrations.AddIndex(
                model_name="paperorder",
                index=models.Index(
                    models.F("account"),
                    condition=models.Q(("status", "working")),
                    name="working_paper_orders",
                ),
            ),
            migrations.AddConstraint(
                model_name="paperorder",
                constraint=models.UniqueConstraint(
                    models.F("account"), models.F("client_id"), name="one_paper_order"
                ),
            ),
            migrations.AddConstraint(
                model_name="paperposition",
                constraint=models.UniqueConstraint(
                    models.F("account"),
                    models.F("book"),
                    models.F("symbol"),
                    name="one_paper_position",
                ),
            ),
            migrations.AddConstraint(
                model_name="position",
                constraint=models.UniqueConstraint(
                    models.F("book"), models.F("symbol"), name="one_position"
                ),
            ),
            migrations.AddConstraint(
                model_name="quote",
                constraint=models.UniqueConstraint(
                    models.F("account"), models.F("symbol"), name="one_quote"
                ),
            ),
        )
    ]
