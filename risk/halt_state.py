from uuid import UUID

from risk.models import Halt, PlatformHalt

PLATFORM_HALTED = "Staff halted the platform"


def halt_covering(workspace_id: UUID, *targets: UUID) -> str:
    """Why the workspace, or one of these accounts or agents, is halted. Empty if none is."""
    if PlatformHalt.objects.filter(lifted_at=None).exists():
        return PLATFORM_HALTED
    halts = Halt.objects.within(workspace_id).filter(target__in=[workspace_id, *targets])
    halt = halts.select_related("user").order_by("-scope").first()
    return f"{halt.user.email} killed the {halt.scope}" if halt else ""
