from typing import Annotated

from pydantic import Field

from tenon.tools.declaration import IsRegex, ToolArguments, ToolContext, tool
from tenon.tools.proposals import CommandCheck

_WAIT_FOR_A_MATCH = 120  # seconds, if `until` is given without `wait`
_LONGEST_WAIT = 600


class Args(ToolArguments):
    id: int
    wait: float = Field(0, ge=0, description="Seconds to wait for it to end.")
    until: Annotated[str, IsRegex] = Field("", description="A regex to await in its new output.")
    stop: bool = False


@tool("command", "Check background command {id}")
async def command_status(args: Args, context: ToolContext) -> CommandCheck:
    """Get a background command's new output and exit code, or stop it."""
    wait = args.wait
    if args.until and not wait:
        wait = _WAIT_FOR_A_MATCH
    return CommandCheck(args.id, min(wait, _LONGEST_WAIT), args.stop, args.until)
