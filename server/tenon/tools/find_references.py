from tenon.core.results import ToolOutcome
from tenon.tools.declaration import ToolContext, ToolFlag, tool
from tenon.tools.symbols import SymbolArguments, look_up


@tool("search", "Find the references of {symbol}", ToolFlag.NEEDS_LANGUAGE_SERVERS)
async def find_references(args: SymbolArguments, context: ToolContext) -> ToolOutcome:
    """Find every use of a symbol, through a language server."""
    return await look_up("references", args, context)
