"""Trading on accounts at real brokers: reconciliation, and the upkeep of stops."""
