from tenon.tools.declaration import Arguments, Context, Flag, tool
from tenon.tools.proposals import McpRead


class Args(Arguments):
    server_name: str
    uri: str


@tool("mcp", "Read {server_name}: {uri}", Flag.NEEDS_MCP_SERVERS)
async def access_mcp_resource(args: Args, context: Context) -> McpRead:
    """Read a resource of an MCP server."""
    return McpRead(args.server_name, args.uri)
