from django.apps import AppConfig
from django.core import checks


class AgentsConfig(AppConfig):
    name = "agents"

    def ready(self) -> None:
        from agents.llm.operator import check_settings
        from agents.reports.tools import TOOLS as TELLING
        from agents.playbooks import orders, tools
        from agents.runtime.control import follow_halts
        from agents.tools.catalogue import register
        from risk.halts import listeners

        listeners.append(follow_halts)
        register(*TELLING)
        register(*orders.TOOLS, *tools.TOOLS)
        checks.register(check_settings)
