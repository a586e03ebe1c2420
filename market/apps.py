from django.apps import AppConfig


class MarketConfig(AppConfig):
    name = "market"

    def ready(self) -> None:
        from accounts.actions.workspaces import furnishers
        from market.actions import add_samples

        furnishers.append(add_samples)
