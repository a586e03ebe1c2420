"""Backtests in which a persona decides, on the engine that code agents use."""
