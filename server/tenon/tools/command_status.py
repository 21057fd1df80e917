from pydantic import Field

from tenon.tools.declaration import Arguments, Context, tool
from tenon.tools.proposals import CommandCheck

_LONGEST_WAIT = 600


class Args(Arguments):
    id: int
    wait: float = Field(0, ge=0, description="Seconds to wait for it to end.")
    stop: bool = False


@tool("command", "Check background command {id}")
async def command_status(args: Args, context: Context) -> CommandCheck:
    """Get a background command's new output and exit code, or stop it."""
    return CommandCheck(args.id, min(args.wait, _LONGEST_WAIT), args.stop)
