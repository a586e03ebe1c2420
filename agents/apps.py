from django.apps import AppConfig
from django.core import checks


class AgentsConfig(AppConfig):
    name = "agents"

    def ready(self) -> None:
        from agents.llm.operator import check_settings
        from agents.runtime.control import follow_halts, has_run
        from risk.executors.actions import run_checks
        from risk.halts import listeners

        listeners.append(follow_halts)
        run_checks.append(has_run)
        checks.register(check_settings)
