from django.apps import AppConfig


class AgentsConfig(AppConfig):
    name = "agents"

    def ready(self) -> None:
        from agents.runtime.control import follow_halts
        from risk.halts import listeners

        listeners.append(follow_halts)
