"""MCP servers that a workspace attaches, whose tools its agents may call."""
