"""Agents that a language model plays: their character, what they are told, and what comes of it."""
