from tenon.core.results import ToolOutcome
from tenon.tools.declaration import ToolContext, ToolFlag, tool
from tenon.tools.symbols import SymbolArguments, look_up


@tool("search", "Find the definition of {symbol}", ToolFlag.NEEDS_LANGUAGE_SERVERS)
async def find_definition(args: SymbolArguments, context: ToolContext) -> ToolOutcome:
    """Get a symbol's signature, documentation and text, also from a library."""
    return await look_up("definition", args, context)
