from django.apps import AppConfig


class BacktestsConfig(AppConfig):
    name = "backtests"

    def ready(self) -> None:
        from accounts.plans.succession import Meter, meters
        from agents.actions import deletion_listeners
        from agents.runtime.control import start_checks
        from agents.tools.catalogue import register
        from backtests.actions import forget_backtests_of
        from backtests.deployment.requirements import require_steps
        from backtests.quota import carry_in_cpu_seconds, cpu_seconds_of
        from backtests.tools import TOOLS

        deletion_listeners.append(forget_backtests_of)
        start_checks.append(require_steps)
        meters["cpu_seconds"] = Meter(cpu_seconds_of, carry_in_cpu_seconds)
        register(*TOOLS)
