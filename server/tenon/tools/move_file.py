from pydantic import Field

from tenon.tools.declaration import ToolArguments, ToolContext, tool
from tenon.tools.proposals import Edit, FileMove


class Args(ToolArguments):
    path: str = Field(min_length=1)
    new_path: str = Field(min_length=1)


@tool("move", "Move {path} to {new_path}")
async def move_file(args: Args, context: ToolContext) -> Edit:
    """Move or rename one file. Never overwrites."""
    move = FileMove(context.files.entry(args.path), context.files.new_entry(args.new_path))
    return Edit((move,))
