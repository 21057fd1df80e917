from pydantic import Field

from tenon.tools.declaration import Arguments, Context, Flag, tool
from tenon.tools.proposals import Command


class Args(Arguments):
    command: str = Field(min_length=1, pattern=r"^[^\x00]*$")
    requires_approval: bool = Field(False, description="True if it is destructive or reaches outside.")
    timeout: float = Field(120, gt=0, description="Seconds; 120 by default.")
    background: bool = Field(False, description="For servers and watchers: returns an id at once.")


@tool("command", "Run {command}", Flag.ESSENTIAL)
async def execute_command(args: Args, context: Context) -> Command:
    """Run a command in a fresh shell at the workspace root. It has no input and no terminal."""
    return Command(args.command, args.timeout, args.background, args.requires_approval)
