"""Runs agents on accounts, in short ticks that any worker can take up after a crash."""
