from uuid import UUID

from django.db import connection

PLATFORM_HALTED = "Staff halted the platform"
# Written out, because every order asks twice.
_WIDEST_HALT = """
    SELECT NULL AS email, NULL AS scope FROM risk_platformhalt WHERE lifted_at IS NULL
    UNION ALL SELECT email, scope FROM risk_halt JOIN accounts_user ON accounts_user.id = user_id
        WHERE workspace_id = %s AND target = ANY(%s::uuid[])
    ORDER BY scope DESC NULLS FIRST LIMIT 1
"""


def halt_covering(workspace_id: UUID, *targets: UUID) -> str:
    """Why the workspace, or one of these accounts or agents, is halted. Empty if none is."""
    with connection.cursor() as cursor:
        cursor.execute(_WIDEST_HALT, [workspace_id, [workspace_id, *targets]])
        halt = cursor.fetchone()
    if halt is None:
        return ""
    return "{} killed the {}".format(*halt) if halt[1] else PLATFORM_HALTED
