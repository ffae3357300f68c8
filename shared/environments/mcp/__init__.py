"""An environment that is an MCP server. It needs the `mcp` extra."""
