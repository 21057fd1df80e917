from tenon.tools.declaration import ToolArguments, ToolContext, ToolFlag, tool
from tenon.tools.proposals import McpRead


class Args(ToolArguments):
    server_name: str
    uri: str


@tool("mcp", "Read {server_name}: {uri}", ToolFlag.NEEDS_MCP_SERVERS)
async def access_mcp_resource(args: Args, context: ToolContext) -> McpRead:
    """Read a resource of an MCP server."""
    return McpRead(args.server_name, args.uri)
