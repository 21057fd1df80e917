from typing import Annotated

from pydantic import Field

from tenon.tools.declaration import FromJson, ToolArguments, ToolContext, ToolFlag, tool
from tenon.tools.proposals import QuestionProposal


class Args(ToolArguments):
    question: str = Field(min_length=1)
    options: Annotated[tuple[str, ...], FromJson] = Field((), description="A few short answers to pick from.")


@tool("other", "Ask a question", ToolFlag.QUIET | ToolFlag.NOT_FOR_SUBAGENTS)
async def ask_followup_question(args: Args, context: ToolContext) -> QuestionProposal:
    """Ask the user what you cannot find out and must not guess."""
    return QuestionProposal(args.question, args.options)
