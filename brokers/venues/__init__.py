"""Real brokers, each behind `protocol`. Nothing here knows of Django or of our books."""
