"""Written strategies, the loop that ticks them, and its journal."""
