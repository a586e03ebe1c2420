from django.apps import AppConfig
from django.core import checks


class AgentsConfig(AppConfig):
    name = "agents"

    def ready(self) -> None:
        from agents.llm.operator import check_settings
        from agents.playbooks import orders, tools
        from agents.reports.tools import TOOLS as TELLING
        from agents.runtime.control import follow_halts, has_run
        from agents.tools.catalogue import register
        from risk.executors.actions import run_checks
        from risk.halts import listeners

        listeners.append(follow_halts)
        run_checks.append(has_run)
        register(*TELLING, *orders.TOOLS, *tools.TOOLS)
        checks.register(check_settings)
