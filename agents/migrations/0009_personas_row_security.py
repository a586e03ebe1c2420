from django.db import migrations

from accounts.row_security import isolate, same_workspace


class Migration(migrations.Migration):
    dependencies = [("agents", "0008_personas")]

    operations = [
        isolate("agents_insight"),
        same_workspace("agents_insight", "agent_id", "agents_agent"),
        same_workspace("agents_insight", "version_id", "agents_agentversion"),
        isolate("agents_debate"),
        same_workspace("agents_debate", "agent_id", "agents_agent"),
        same_workspace("agents_debate", "version_id", "agents_agentversion"),
        same_workspace("agents_debate", "account_id", "brokers_brokeraccount"),
    ]
