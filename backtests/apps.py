from django.apps import AppConfig


class BacktestsConfig(AppConfig):
    name = "backtests"

    def ready(self) -> None:
        from agents.actions import deletion_listeners
        from agents.runtime.control import start_checks
        from agents.tools.catalogue import register
        from backtests.actions import forget_backtests_of
        from backtests.deployment.requirements import require_steps
        from backtests.tools import TOOLS

        deletion_listeners.append(forget_backtests_of)
        start_checks.append(require_steps)
        register(*TOOLS)
