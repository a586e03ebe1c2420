"""Briefings, end-of-day reports and those that agents write."""
