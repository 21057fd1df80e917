from pydantic import Field

from tenon.tools.declaration import Arguments, Context, Flag, tool
from tenon.tools.proposals import Completion


class Args(Arguments):
    result: str = Field(description="The answer for the user, in Markdown.")


@tool("other", "Finish", Flag.ESSENTIAL | Flag.QUIET | Flag.ENDS_TURN)
async def attempt_completion(args: Args, context: Context) -> Completion:
    """End your turn, once you have seen the results of your other calls."""
    return Completion(args.result)
