"""Datasets that are fetched by symbol, and their updates."""
