from tenon.core.results import Result
from tenon.tools.declaration import Context, Flag, tool
from tenon.tools.symbols import Symbol, look_up


@tool("search", "Find the references of {symbol}", Flag.NEEDS_LANGUAGE_SERVERS)
async def find_references(args: Symbol, context: Context) -> Result:
    """Find every use of a symbol, through the editor's language server."""
    return await look_up("references", args, context)
