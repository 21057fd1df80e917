from typing import Annotated

from pydantic import Field

from tenon.tools.declaration import IsRegex, ToolArguments, ToolContext, tool
from tenon.tools.proposals import CommandCheck

_WAIT_UNTIL, _LONGEST_WAIT = 120, 600  # seconds


class Args(ToolArguments):
    id: int
    wait: float = Field(0, ge=0, description="Seconds to wait for it to end.")
    until: Annotated[str, IsRegex] = Field("", description="A regex to await in its new output.")
    stop: bool = False


@tool("command", "Check background command {id}")
async def command_status(args: Args, context: ToolContext) -> CommandCheck:
    """Get a background command's new output and exit code, or stop it."""
    return CommandCheck(
        args.id, min(args.wait or (_WAIT_UNTIL if args.until else 0), _LONGEST_WAIT), args.stop, args.until
    )
