from django.db import migrations

from accounts.row_security import isolate, same_workspace


class Migration(migrations.Migration):
    dependencies = [("agents", "0006_language_models")]

    operations = [
        isolate("agents_workspacemodel"),
        isolate("agents_modelpolicy"),
        isolate("agents_agentbudget"),
        isolate("agents_modelcharge"),
        isolate("agents_recordedreply"),
        same_workspace("agents_modelpolicy", "default_id", "agents_workspacemodel"),
        same_workspace("agents_agentbudget", "agent_id", "agents_agent"),
    ]
