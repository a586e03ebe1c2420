from uuid import UUID

from accounts.statements import run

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
    for email, scope in run(_WIDEST_HALT, workspace_id, [workspace_id, *targets]):
        return f"{email} killed the {scope}" if scope else PLATFORM_HALTED
    return ""
