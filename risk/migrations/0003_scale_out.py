from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0003_scale_out"),
        ("brokers", "0002_row_security"),
        ("risk", "0002_row_security"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="decision",
            index=models.Index(
                models.F("created_at"),
                condition=models.Q(("verdict__in", ["refused", "halted"])),
                name="refused_decisions",
            ),
        ),
    ]
