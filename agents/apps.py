from importlib import import_module

from django.apps import AppConfig
from django.core import checks

_WITH_TOOLS = (
    *("tools.market", "tools.own", "playbooks.orders", "playbooks.executors", "playbooks.tools"),
    *("routines.tools", "conversations.tools", "reports.tools"),
)


class AgentsConfig(AppConfig):
    name = "agents"

    def ready(self) -> None:
        from accounts.plans.succession import meters
        from agents.llm.operator import check_settings
        from agents.llm.spending import OPERATORS_METER
        from agents.remote.tools import remote_tools
        from agents.runtime.control import follow_halts, has_run
        from agents.tools.catalogue import register, sources
        from risk.executors.actions import run_checks
        from risk.halts import listeners

        listeners.append(follow_halts)
        meters["model_spend"] = OPERATORS_METER
        run_checks.append(has_run)
        sources.append(remote_tools)
        for module in _WITH_TOOLS:
            register(*import_module(f"agents.{module}").TOOLS)
        checks.register(check_settings)
