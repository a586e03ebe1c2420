"""An agent's past: its versions, and the agents that it was forked from."""
