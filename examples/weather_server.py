"""An MCP server with one tool, as a pattern for your own. docs/reference/mcp.md says how to add it."""

from typing import Literal

from mcp.server.mcpserver import MCPServer

server = MCPServer("weather")

# Made-up readings, so that the example needs no network. Ask a weather service here.
READINGS = {"london": (11, "drizzle"), "san francisco": (17, "fog"), "tokyo": (22, "clear")}


# The model is shown the function's name, its docstring, and a schema made from its annotations.
@server.tool()
def get_weather(location: str, unit: Literal["celsius", "fahrenheit"] = "celsius") -> str:
    """Give the sample weather for a city."""
    if location.lower() not in READINGS:
        return f"No reading for {location}. Try {', '.join(map(str.title, READINGS))}."
    celsius, sky = READINGS[location.lower()]
    degrees = celsius if unit == "celsius" else round(celsius * 9 / 5 + 32)
    return f"{location}: {degrees} degrees {unit}, {sky}"


if __name__ == "__main__":
    server.run()
