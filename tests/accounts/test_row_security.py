"""What the database itself refuses, whatever a query forgets."""

import pytest
from django.apps import apps
from django.db import DatabaseError, connection, transaction

from accounts.models import AuditEntry, Workspace
from accounts.tenancy import Crossing, across_workspaces, run_in_workspace, workspace_scope
from agents.models import Agent, AgentVersion
from tests.furnished import GLOBAL_MODELS, furnish, tenant_models


def test_every_model_is_protected_or_listed_as_global(database):
    protected = {
        table
        for (table,) in database.execute(
            "SELECT relname FROM pg_class JOIN pg_policy ON polrelid = pg_class.oid "
            "WHERE relrowsecurity AND polname = 'own_workspace' "
            "AND relname <> 'market_stream'"  # Public or private by the row: see test_linking.
        )
    }
    models = apps.get_models(include_auto_created=True)
    assert {m._meta.label for m in models if m._meta.db_table not in protected} == GLOBAL_MODELS


def test_every_key_between_tenant_tables_includes_the_workspace(database):
    scoped = set(
        database.execute(
            "SELECT conrelid::regclass::text, attname FROM pg_constraint JOIN pg_attribute "
            "ON attrelid = conrelid AND attnum = conkey[2] WHERE contype = 'f'"
        )
    )
    needed = {
        (model._meta.db_table, field.column)
        for model in tenant_models()
        for field in model._meta.concrete_fields
        if field.related_model in set(tenant_models()) - {Workspace}
    }
    assert needed
    assert needed - scoped == set()


def test_a_query_without_a_filter_sees_only_its_own_workspace(owner, outsider):
    furnish(owner)
    for model in tenant_models():
        theirs = {"id" if model is Workspace else "workspace_id": owner.workspace_id}
        with owner.scope():
            assert model.objects.filter(**theirs).exists(), f"furnish() must make a {model}"
        with outsider.scope():
            assert not model.objects.filter(**theirs).exists()
        # The same connection, once its transaction has ended.
        assert not model.objects.exists()


def test_rows_cannot_be_written_into_or_linked_to_another_workspace(owner, outsider):
    theirs = owner.agent()["id"]
    with pytest.raises(DatabaseError, match="row-level security"), outsider.scope():
        Agent.objects.create(workspace_id=owner.workspace_id, name="planted")
    with pytest.raises(DatabaseError, match="in_workspace"), outsider.scope():
        AgentVersion.objects.create(workspace_id=outsider.workspace_id, agent_id=theirs, number=2)


def test_crossing_only_reads_and_ends_with_its_block(owner, outsider):
    owner.agent()
    with outsider.scope():
        with across_workspaces(Crossing.SCHEDULER):
            assert Agent.objects.count() == 1
            assert Agent.objects.update(name="changed") == 0
        assert Agent.objects.count() == 0


def test_a_nested_scope_gives_the_outer_one_back_even_after_an_error(owner, outsider):
    with outsider.scope():
        with workspace_scope(owner.workspace_id):
            assert Workspace.objects.get().id == owner.workspace_id
        with pytest.raises(KeyError), workspace_scope(owner.workspace_id):
            raise KeyError
        assert Workspace.objects.get().id == outsider.workspace_id


@pytest.mark.parametrize(
    "statement",
    [
        "TRUNCATE agents_agent CASCADE",
        "ALTER TABLE agents_agent DISABLE ROW LEVEL SECURITY",
        "SET ROLE tradehelm_owner",
        f"DELETE FROM {AuditEntry._meta.db_table}",
        f"UPDATE {AuditEntry._meta.db_table} SET summary = ''",
    ],
)
def test_the_serving_role_cannot_lift_the_rules(database, statement):
    refused = pytest.raises(DatabaseError, match=r"permission denied|must be owner")
    with refused, transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(statement)


def test_statements_in_one_trip_see_their_workspace_and_leave_no_scope_behind(owner, outsider):
    everyone = ("SELECT id FROM accounts_workspace", [])
    assert run_in_workspace(owner.workspace_id, everyone) == [[(owner.workspace_id,)]]
    assert not Workspace.objects.exists()
