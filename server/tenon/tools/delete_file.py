from pydantic import Field

from tenon.tools.declaration import ToolArguments, ToolContext, tool
from tenon.tools.proposals import DeleteProposal


class Args(ToolArguments):
    path: str = Field(min_length=1)


@tool("delete", "Delete {path}")
async def delete_file(args: Args, context: ToolContext) -> DeleteProposal:
    """Delete one file."""
    return DeleteProposal(context.files.entry(args.path))
