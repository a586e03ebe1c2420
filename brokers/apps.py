from django.apps import AppConfig


class BrokersConfig(AppConfig):
    name = "brokers"

    def ready(self) -> None:
        from brokers.linked.source import BrokerSource
        from brokers.venues.profiles import SLUGS
        from market.feeds.sources import linked_sources

        linked_sources.update(dict.fromkeys(SLUGS, BrokerSource))
