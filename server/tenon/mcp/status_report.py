"""The MCP servers and their prompts, for the user to read."""

from tenon.mcp.config import user_file
from tenon.mcp.hub import McpHub
from tenon.text.display import count, one_line


def overview(hub: McpHub) -> str:
    lines = []
    for server in hub.status():
        tools = f", {count(len(server.tools), 'tool')}" if server.state == "ready" else ""
        lines.append(f"{one_line(server.name)}: {server.state}{tools}")
        if server.tools:
            lines.append(f"  Tools: {', '.join(map(one_line, server.tools))}")
        lines += [f"  Warning: {warning}" for warning in server.warnings]
        if server.error:
            lines.append(f"  Last error: {server.error}")
    prompts = hub.prompts()
    if prompts:
        lines += ["", "Prompts:"]
        lines += [f"  {prompt.command}  {prompt.description}" for prompt in prompts]
    if not lines and hub.file_warnings:
        return "No MCP server is in use."
    return "\n".join(lines) or f"No MCP servers. Add them to {user_file()}, or run `tenon mcp import`."
