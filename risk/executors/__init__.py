"""Executors and controllers on accounts. Their logic is in `risk.core.executors`."""
