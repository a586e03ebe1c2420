from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("agents", "0002_row_security"),
    ]

    operations = [
        migrations.AddField(
            model_name="run",
            name="worker",
            field=models.TextField(blank=True, db_default=""),
        ),
    ]
