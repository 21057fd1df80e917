from pydantic import Field

from tenon.tools.declaration import ToolArguments, ToolContext, ToolFlag, tool
from tenon.tools.proposals import CompletionProposal


class Args(ToolArguments):
    result: str = Field(description="The answer for the user, in Markdown.")


@tool("other", "Finish", ToolFlag.ESSENTIAL | ToolFlag.QUIET | ToolFlag.ENDS_TURN)
async def attempt_completion(args: Args, context: ToolContext) -> CompletionProposal:
    """End your turn, once you have seen the results of your other calls."""
    return CompletionProposal(args.result)
