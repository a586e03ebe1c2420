"""Chats with an agent, and the tasks that people and other agents give it."""
