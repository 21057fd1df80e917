from pydantic import Field

from tenon.tools.declaration import Arguments, Context, tool
from tenon.tools.proposals import Delete


class Args(Arguments):
    path: str = Field(min_length=1)


@tool("delete", "Delete {path}")
async def delete_file(args: Args, context: Context) -> Delete:
    """Delete one file."""
    return Delete(context.files.entry(args.path))
