from django.db import migrations

from accounts.row_security import isolate, same_workspace


class Migration(migrations.Migration):
    dependencies = [("agents", "0003_trading"), ("accounts", "0002_row_security")]

    operations = [
        isolate("agents_agentaccount"),
        isolate("agents_run"),
        isolate("agents_call"),
        same_workspace("agents_agentaccount", "agent_id", "agents_agent"),
        same_workspace("agents_agentaccount", "account_id", "brokers_brokeraccount"),
        same_workspace("agents_run", "agent_id", "agents_agent"),
        same_workspace("agents_run", "version_id", "agents_agentversion"),
        same_workspace("agents_run", "book_id", "brokers_book"),
        same_workspace("agents_call", "run_id", "agents_run"),
    ]
