"""The gate, envelopes, goals and breakers, as plain functions: no Django, no I/O and no clock."""
