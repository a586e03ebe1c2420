from django.apps import AppConfig


class BrokersConfig(AppConfig):
    name = "brokers"

    def ready(self) -> None:
        from brokers.interface import adapters
        from brokers.paper import PaperBroker

        adapters["paper"] = PaperBroker
