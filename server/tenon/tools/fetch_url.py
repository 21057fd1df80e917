from pydantic import Field

from tenon.tools.declaration import ToolArguments, ToolContext, tool
from tenon.tools.proposals import FetchProposal


class Args(ToolArguments):
    url: str = Field(min_length=1, max_length=4000)
    start: int = Field(0, ge=0, description="The character to go on from.")


@tool("web", "Fetch {url}")
async def fetch_url(args: Args, context: ToolContext) -> FetchProposal:
    """Read a web page as Markdown."""
    return FetchProposal(args.url.strip(), args.start)
