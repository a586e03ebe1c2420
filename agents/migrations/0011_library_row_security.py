from django.db import migrations

from accounts.row_security import isolate, same_workspace


class Migration(migrations.Migration):
    dependencies = [("agents", "0010_library")]

    operations = [
        isolate("agents_customindicator"),
        isolate("agents_indicatorversion"),
        same_workspace("agents_indicatorversion", "indicator_id", "agents_customindicator"),
        isolate("agents_pinnedlibrary"),
        same_workspace("agents_agent", "library_id", "agents_pinnedlibrary"),
        same_workspace("agents_run", "library_id", "agents_pinnedlibrary"),
    ]
