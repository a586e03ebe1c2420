from frontend.mcp import code_agents, trading_agents

TOOLS = {tool.name: tool for module in (trading_agents, code_agents) for tool in module.TOOLS}
