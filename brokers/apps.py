from django.apps import AppConfig


class BrokersConfig(AppConfig):
    name = "brokers"

    def ready(self) -> None:
        from brokers.linked.downloads import linked_origins
        from brokers.linked.source import BrokerSource
        from brokers.venues.profiles import SLUGS
        from market.downloads.origins import providers
        from market.feeds.sources import linked_sources

        linked_sources.update(dict.fromkeys(SLUGS, BrokerSource))
        providers.append(linked_origins)
