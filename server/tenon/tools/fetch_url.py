from pydantic import Field

from tenon.tools.declaration import Arguments, Context, tool
from tenon.tools.proposals import Fetch


class Args(Arguments):
    url: str = Field(min_length=1, max_length=4000)
    start: int = Field(0, ge=0, description="The character to go on from.")


@tool("web", "Fetch {url}")
async def fetch_url(args: Args, context: Context) -> Fetch:
    """Read a web page as Markdown."""
    return Fetch(args.url.strip(), args.start)
