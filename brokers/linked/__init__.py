"""Accounts at real brokers: their grants, their connections and their prices."""
