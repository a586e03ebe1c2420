import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

from accounts.first_schema import CreateTogether


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
    ]

    operations = [
        CreateTogether(
            migrations.CreateModel(
                name="Outage",
                fields=[
                    (
                        "service",
                        models.CharField(max_length=100, primary_key=True, serialize=False),
                    ),
                    ("cause", models.TextField()),
                    ("until", models.DateTimeField()),
                ],
            ),
            migrations.CreateModel(
                name="Dataset",
                fields=[
                    ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                    ("name", models.CharField(max_length=100)),
                    ("symbol", models.CharField(max_length=40)),
                    ("interval", models.CharField(max_length=20)),
                    ("bars", models.PositiveIntegerField()),
                    ("first_time", models.DateTimeField()),
                    ("last_time", models.DateTimeField()),
                    ("sha256", models.CharField(max_length=64)),
                    ("synthetic", models.BooleanField(default=False)),
                    ("sample", models.CharField(blank=True, max_length=40)),
                    ("warnings", models.JSONField(default=list)),
                    ("provenance", models.TextField(blank=True)),
                    ("source", models.CharField(blank=True, max_length=40)),
                    ("asked_from", models.DateTimeField(null=True)),
                    ("lineage", models.UUIDField(null=True)),
                    ("version", models.PositiveIntegerField(default=1)),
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
                name="DatasetChunk",
                fields=[
                    (
                        "id",
                        models.BigAutoField(
                            auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                        ),
                    ),
                    ("number", models.PositiveIntegerField()),
                    ("data", models.BinaryField()),
                    (
                        "dataset",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="chunks",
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
            ),
            migrations.CreateModel(
                name="Download",
                fields=[
                    ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                    ("name", models.CharField(max_length=100)),
                    ("source", models.CharField(max_length=40)),
                    ("symbol", models.CharField(max_length=40)),
                    ("interval", models.CharField(max_length=20)),
                    ("asked_from", models.DateTimeField()),
                    ("afresh", models.BooleanField(default=False)),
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
                            max_length=20,
                        ),
                    ),
                    ("start", models.DateTimeField()),
                    ("reached", models.DateTimeField()),
                    ("end", models.DateTimeField()),
                    ("bars", models.PositiveIntegerField(default=0)),
                    ("must_compare", models.BooleanField(default=False)),
                    ("history_differs", models.BooleanField(default=False)),
                    ("waiting", models.TextField(blank=True)),
                    ("notes", models.JSONField(default=list)),
                    ("error", models.TextField(blank=True)),
                    ("task", models.CharField(max_length=40)),
                    ("turn", models.PositiveIntegerField(default=0)),
                    ("attempts", models.PositiveIntegerField(default=0)),
                    ("due_at", models.DateTimeField(default=django.utils.timezone.now)),
                    (
                        "dataset",
                        models.ForeignKey(
                            null=True,
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="+",
                            to="market.dataset",
                        ),
                    ),
                    (
                        "updates",
                        models.ForeignKey(
                            null=True,
                            on_delete=django.db.models.deletion.CASCADE,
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
            ),
            migrations.CreateModel(
                name="DownloadPage",
                fields=[
                    (
                        "id",
                        models.BigAutoField(
                            auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                        ),
                    ),
                    ("data", models.BinaryField()),
                    (
                        "download",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="pages",
                            to="market.download",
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
                name="FinnhubDay",
                fields=[
                    (
                        "id",
                        models.BigAutoField(
                            auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                        ),
                    ),
                    ("feed", models.CharField(max_length=60)),
                    ("day", models.DateField()),
                    ("items", models.JSONField()),
                    ("fetched_at", models.DateTimeField()),
                    ("key_fingerprint", models.CharField(max_length=16)),
                ],
                options={
                    "constraints": [
                        models.UniqueConstraint(fields=("feed", "day"), name="one_finnhub_day")
                    ],
                },
            ),
            migrations.CreateModel(
                name="ImportReport",
                fields=[
                    (
                        "id",
                        models.BigAutoField(
                            auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                        ),
                    ),
                    ("file_name", models.CharField(max_length=255)),
                    ("corrections", models.JSONField(default=dict)),
                    ("read_as", models.JSONField(default=dict)),
                    ("findings", models.JSONField(default=list)),
                    (
                        "dataset",
                        models.OneToOneField(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="import_report",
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
                    "abstract": False,
                },
            ),
            migrations.CreateModel(
                name="NewsFile",
                fields=[
                    ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                    ("name", models.CharField(max_length=100)),
                    ("articles", models.PositiveIntegerField()),
                    ("symbols", models.JSONField()),
                    ("first_time", models.DateTimeField()),
                    ("last_time", models.DateTimeField()),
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
                name="PriceUpload",
                fields=[
                    ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                    ("file_name", models.CharField(max_length=255)),
                    ("size", models.PositiveBigIntegerField()),
                    ("name", models.CharField(blank=True, max_length=100)),
                    ("symbol", models.CharField(blank=True, max_length=40)),
                    ("synthetic", models.BooleanField(default=False)),
                    ("corrections", models.JSONField(default=dict)),
                    ("preview", models.JSONField(default=dict)),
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
                    "verbose_name": "upload",
                },
            ),
            migrations.CreateModel(
                name="PriceUploadChunk",
                fields=[
                    (
                        "id",
                        models.BigAutoField(
                            auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                        ),
                    ),
                    ("number", models.PositiveIntegerField()),
                    ("data", models.BinaryField()),
                    (
                        "upload",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="chunks",
                            to="market.priceupload",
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
                name="Screen",
                fields=[
                    ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                    ("as_of", models.DateField()),
                    (
                        "universe",
                        models.CharField(
                            choices=[
                                ("large_us", "Large US stocks"),
                                ("list", "A list of symbols"),
                                ("index", "An index's members on the date"),
                                ("datasets", "This workspace's datasets"),
                            ],
                            max_length=20,
                        ),
                    ),
                    ("title", models.CharField(max_length=100)),
                    ("symbols", models.JSONField()),
                    ("criteria", models.JSONField()),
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
                            max_length=20,
                        ),
                    ),
                    ("warnings", models.JSONField(default=list)),
                    ("error", models.TextField(blank=True)),
                    ("rows", models.JSONField(default=list)),
                    ("examined", models.PositiveIntegerField(default=0)),
                    ("pool", models.JSONField(default=list)),
                    ("yahoo_outage", models.TextField(blank=True)),
                    ("attempts", models.PositiveIntegerField(default=0)),
                    ("heartbeat_at", models.DateTimeField(default=django.utils.timezone.now)),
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
                name="Snapshot",
                fields=[
                    (
                        "id",
                        models.BigAutoField(
                            auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                        ),
                    ),
                    ("feed", models.CharField(max_length=60)),
                    ("as_of", models.DateTimeField()),
                    ("items", models.TextField()),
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
                name="StockIndex",
                fields=[
                    ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                    ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                    ("name", models.CharField(max_length=100)),
                    ("spans", models.JSONField()),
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
                    "verbose_name": "index",
                },
            ),
            migrations.CreateModel(
                name="Stream",
                fields=[
                    (
                        "id",
                        models.BigAutoField(
                            auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                        ),
                    ),
                    ("source", models.CharField(max_length=60)),
                    ("symbol", models.CharField(max_length=40)),
                    ("interval", models.CharField(max_length=5)),
                    ("covered_from", models.DateTimeField(null=True)),
                    ("closed_through", models.DateTimeField(null=True)),
                    ("received_at", models.DateTimeField(null=True)),
                    ("history_bars", models.PositiveIntegerField(default=0)),
                    ("asked", models.PositiveIntegerField(default=0)),
                    ("answered", models.PositiveIntegerField(default=0)),
                    ("due_at", models.DateTimeField(default=django.utils.timezone.now)),
                    ("busy_until", models.DateTimeField(default=django.utils.timezone.now)),
                    ("error", models.TextField(blank=True)),
                    ("is_unknown", models.BooleanField(default=False)),
                    (
                        "workspace",
                        models.ForeignKey(
                            null=True,
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="+",
                            to="accounts.workspace",
                        ),
                    ),
                ],
            ),
            migrations.CreateModel(
                name="StreamBar",
                fields=[
                    (
                        "pk",
                        models.CompositePrimaryKey(
                            "stream",
                            "end",
                            blank=True,
                            editable=False,
                            primary_key=True,
                            serialize=False,
                        ),
                    ),
                    ("start", models.DateTimeField()),
                    ("end", models.DateTimeField()),
                    ("open", models.FloatField()),
                    ("high", models.FloatField()),
                    ("low", models.FloatField()),
                    ("close", models.FloatField()),
                    ("volume", models.FloatField()),
                    (
                        "stream",
                        models.ForeignKey(
                            db_index=False,
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="bars",
                            to="market.stream",
                        ),
                    ),
                ],
            ),
            migrations.CreateModel(
                name="UploadedArticle",
                fields=[
                    (
                        "id",
                        models.BigAutoField(
                            auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                        ),
                    ),
                    ("symbol", models.CharField(max_length=40)),
                    ("time", models.DateTimeField()),
                    ("headline", models.TextField()),
                    ("summary", models.TextField()),
                    ("source", models.TextField()),
                    (
                        "file",
                        models.ForeignKey(
                            on_delete=django.db.models.deletion.CASCADE,
                            related_name="+",
                            to="market.newsfile",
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
                name="ArticleDigest",
                fields=[
                    (
                        "id",
                        models.BigAutoField(
                            auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                        ),
                    ),
                    ("model", models.TextField()),
                    ("content_hash", models.CharField(max_length=64)),
                    ("known_at", models.DateTimeField()),
                    ("summary", models.TextField()),
                    ("sentiment", models.FloatField()),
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
                            models.F("content_hash"),
                            models.F("model"),
                            models.F("known_at"),
                            name="one_digest",
                        )
                    ],
                },
            ),
            migrations.AddConstraint(
                model_name="dataset",
                constraint=models.UniqueConstraint(
                    models.F("lineage"), models.F("version"), name="one_dataset_version"
                ),
            ),
            migrations.AddConstraint(
                model_name="datasetchunk",
                constraint=models.UniqueConstraint(
                    models.F("dataset"), models.F("number"), name="one_chunk"
                ),
            ),
            migrations.AddIndex(
                model_name="download",
                index=models.Index(
                    condition=models.Q(("status__in", ["queued", "running"])),
                    fields=["due_at"],
                    name="unfinished_downloads",
                ),
            ),
            migrations.AddConstraint(
                model_name="priceuploadchunk",
                constraint=models.UniqueConstraint(
                    models.F("upload"), models.F("number"), name="one_upload_chunk"
                ),
            ),
            migrations.AddIndex(
                model_name="screen",
                index=models.Index(
                    condition=models.Q(("status__in", ["queued", "running"])),
                    fields=["heartbeat_at"],
                    name="unfinished_screens",
                ),
            ),
            migrations.AddConstraint(
                model_name="snapshot",
                constraint=models.UniqueConstraint(
                    models.F("workspace"), models.F("feed"), models.F("as_of"), name="one_snapshot"
                ),
            ),
            migrations.AddConstraint(
                model_name="stream",
                constraint=models.UniqueConstraint(
                    models.F("source"), models.F("symbol"), models.F("interval"), name="one_stream"
                ),
            ),
            migrations.AddIndex(
                model_name="uploadedarticle",
                index=models.Index(fields=["workspace", "symbol", "time"], name="articles_by_time"),
            ),
        )
    ]
