from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0004_plans"),
        ("brokers", "0002_row_security"),
        ("risk", "0004_erasure"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="decision",
            index=models.Index(fields=["workspace", "agent_id", "seq"], name="decisions_by_agent"),
        ),
    ]
