"""Narrows a universe of symbols to a ranked pool, by what their bars showed on a date."""
