"""Backtests of an executor on its own."""
