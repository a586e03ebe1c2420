"""Runs Tradehelm and its servers on one machine, with nothing installed but Python."""
