from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("brokers", "0002_row_security")]

    operations = [migrations.RenameField("brokeraccount", "clock", "played_to")]
