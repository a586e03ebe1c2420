from django.db import migrations

from accounts.row_security import isolate, same_workspace


class Migration(migrations.Migration):
    dependencies = [("agents", "0001_initial"), ("accounts", "0002_row_security")]

    operations = [
        isolate("agents_agent"),
        isolate("agents_agentversion"),
        same_workspace("agents_agentversion", "agent_id", "agents_agent"),
    ]
