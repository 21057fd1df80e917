from tenon.core.results import Result
from tenon.tools.declaration import Context, Flag, tool
from tenon.tools.symbols import Symbol, look_up


@tool("search", "Find the definition of {symbol}", Flag.NEEDS_LANGUAGE_SERVERS)
async def find_definition(args: Symbol, context: Context) -> Result:
    """Find where a symbol is defined, through the editor's language server."""
    return await look_up("definition", args, context)
