from typing import Annotated, Any

from pydantic import Field

from tenon.tools.declaration import Arguments, Context, Flag, FromJson, tool
from tenon.tools.proposals import McpCall


class Args(Arguments):
    server_name: str
    tool_name: str
    arguments: Annotated[dict[str, Any], FromJson] = Field({}, description="A JSON object.")


@tool("mcp", "Use {server_name}: {tool_name}", Flag.ESSENTIAL | Flag.NEEDS_MCP_SERVERS)
async def use_mcp_tool(args: Args, context: Context) -> McpCall:
    """Call a tool of an MCP server listed in the environment details."""
    return McpCall(args.server_name, args.tool_name, args.arguments)
