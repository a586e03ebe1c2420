from frontend.mcp import code_agents, executors, routines, trading_agents

_MODULES = (trading_agents, executors, routines, code_agents)
TOOLS = {tool.name: tool for module in _MODULES for tool in module.TOOLS}
