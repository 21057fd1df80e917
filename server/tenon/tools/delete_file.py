from pydantic import Field

from tenon.tools.declaration import ToolArguments, ToolContext, tool
from tenon.tools.proposals import Edit, FileDeletion


class Args(ToolArguments):
    path: str = Field(min_length=1)


@tool("delete", "Delete {path}")
async def delete_file(args: Args, context: ToolContext) -> Edit:
    """Delete one file."""
    deletion = FileDeletion(context.files.entry(args.path))
    return Edit((deletion,))
