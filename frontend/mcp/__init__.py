"""The MCP server. Its tools call the same actions as the pages and REST."""
