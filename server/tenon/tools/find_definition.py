from tenon.tools.declaration import Context, tool
from tenon.tools.proposals import Result
from tenon.tools.symbols import Symbol, look_up


@tool("read", "Find the definition of {symbol}")
async def find_definition(args: Symbol, context: Context) -> Result:
    """Find where a symbol is defined, through the editor's language server."""
    return await look_up("definition", args, context)
