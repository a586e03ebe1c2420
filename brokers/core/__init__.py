"""Sizing, fills and accounting, as plain functions: no Django, no I/O and no clock.

It needs only the standard library, because it also runs inside the sandbox.
"""
