from tenon.tools.declaration import Context, tool
from tenon.tools.proposals import Result
from tenon.tools.symbols import Symbol, look_up


@tool("read", "Find the references of {symbol}")
async def find_references(args: Symbol, context: Context) -> Result:
    """Find every use of a symbol, through the editor's language server."""
    return await look_up("references", args, context)
