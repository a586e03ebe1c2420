"""Small programs over market data, which run in the sandbox."""
