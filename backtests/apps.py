from django.apps import AppConfig


class BacktestsConfig(AppConfig):
    name = "backtests"

    def ready(self) -> None:
        from agents.actions import deletion_listeners
        from backtests.actions import forget_backtests_of

        deletion_listeners.append(forget_backtests_of)
