from pydantic import Field

from tenon.core.errors import ToolError
from tenon.tools.declaration import ToolArguments, ToolContext, ToolFlag, tool
from tenon.tools.proposals import SearchProposal


class Args(ToolArguments):
    query: str = Field(max_length=1000)


@tool("web", "Search the web: {query}", ToolFlag.NEEDS_WEB_SEARCH)
async def web_search(args: Args, context: ToolContext) -> SearchProposal:
    """Search the web. Gives an answer with sources."""
    query = " ".join(args.query.split())
    if not query:
        raise ToolError("The query is empty.", advice="Say what to search for.")
    if context.redactor.hide(args.query) != args.query:
        raise ToolError("Nothing was searched, since the query holds a secret.", advice="Leave it out.")
    return SearchProposal(query)
