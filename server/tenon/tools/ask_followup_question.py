from typing import Annotated

from pydantic import Field

from tenon.tools.declaration import Arguments, Context, Flag, FromJson, tool
from tenon.tools.proposals import Question


class Args(Arguments):
    question: str = Field(min_length=1)
    options: Annotated[tuple[str, ...], FromJson] = Field((), description="A few short answers to pick from.")


@tool("other", "Ask a question", Flag.QUIET | Flag.NOT_FOR_SUBAGENTS)
async def ask_followup_question(args: Args, context: Context) -> Question:
    """Ask the user what you cannot find out and must not guess."""
    return Question(args.question, args.options)
