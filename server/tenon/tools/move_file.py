from pydantic import Field

from tenon.tools.declaration import Arguments, Context, tool
from tenon.tools.proposals import Move


class Args(Arguments):
    path: str = Field(min_length=1)
    new_path: str = Field(min_length=1)


@tool("move", "Move {path} to {new_path}")
async def move_file(args: Args, context: Context) -> Move:
    """Move or rename one file. Never overwrites."""
    return Move(context.files.entry(args.path), context.files.new_entry(args.new_path))
