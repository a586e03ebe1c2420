"""What the editor and a result offer beside backtests: dry runs and forks."""
