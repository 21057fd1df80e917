"""MCP servers: their configuration, and the connections to them."""
