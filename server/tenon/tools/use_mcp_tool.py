from typing import Annotated, Any

from pydantic import Field

from tenon.tools.declaration import FromJson, ToolArguments, ToolContext, ToolFlag, tool
from tenon.tools.proposals import McpCall


class Args(ToolArguments):
    server_name: str
    tool_name: str
    arguments: Annotated[dict[str, Any], FromJson] = Field({}, description="A JSON object.")


@tool("mcp", "Use {server_name}: {tool_name}", ToolFlag.ESSENTIAL | ToolFlag.NEEDS_MCP_SERVERS)
async def use_mcp_tool(args: Args, context: ToolContext) -> McpCall:
    """Call a tool of an MCP server listed in the environment details."""
    return McpCall(args.server_name, args.tool_name, args.arguments)
