"""Shares the workers of backtests among workspaces, and counts the CPU time that each takes."""
