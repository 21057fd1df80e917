import json

from pydantic import Field, field_validator

from tenon.tools.declaration import ToolArguments, ToolContext, ToolFlag, tool
from tenon.tools.proposals import CompletionProposal


class Args(ToolArguments):
    result: str = Field(description="The answer for the user, in Markdown.")

    @field_validator("result", mode="before")
    @classmethod
    def _as_text(cls, result: object) -> object:
        """Accept JSON as a value too, which is how a model that was asked for it often sends it."""
        return json.dumps(result, ensure_ascii=False) if isinstance(result, dict | list) else result


@tool("other", "Finish", ToolFlag.ESSENTIAL | ToolFlag.QUIET | ToolFlag.ENDS_TURN)
async def attempt_completion(args: Args, context: ToolContext) -> CompletionProposal:
    """End your turn, once you have seen the results of your other calls."""
    return CompletionProposal(args.result)
