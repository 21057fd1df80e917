from typing import ClassVar

from pydantic import Field

from tenon.tools.declaration import ToolArguments, ToolContext, ToolFlag, tool
from tenon.tools.proposals import SubagentProposal


class Args(ToolArguments):
    OTHER_NAMES: ClassVar = {"subagent_type": "agent"}

    prompt: str = Field(min_length=1, description="The whole job: it sees nothing else of this task.")
    agent: str = Field(
        "explore", description="`explore` only reads, and is the default; `general` also acts."
    )
    worktree: bool = Field(False, description="It acts in a copy, in parallel; its changes are then merged.")


@tool("subagent", "Subagent ({agent}): {prompt}", ToolFlag.NOT_FOR_SUBAGENTS)
async def run_subagent(args: Args, context: ToolContext) -> SubagentProposal:
    """Give a wide search or a separate job to a subagent, and get only its answer. Several in one reply \
work side by side."""
    return SubagentProposal(args.prompt, args.agent, args.worktree)
