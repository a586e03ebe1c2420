"""Replays bars through an agent and measures the result. It needs no server."""
