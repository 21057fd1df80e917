import contextlib
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

from pydantic import Field

from tenon.tools.declaration import IsRegex, ToolArguments, ToolContext, ToolFlag, tool
from tenon.tools.proposals import CommandProposal

# A timeout this long is read as milliseconds, which other agents' tools count in. Nobody means hours.
_MILLISECONDS_FROM = 10_000


class Args(ToolArguments):
    OTHER_NAMES: ClassVar = {"run_in_background": "background"}

    command: str = Field(min_length=1, pattern=r"^[^\x00]*$")
    requires_approval: bool = Field(False, description="True if it is destructive or reaches outside.")
    timeout: float = Field(120, gt=0, description="Seconds; 120 by default.")
    background: bool = Field(False, description="For servers and watchers: returns an id at once.")
    until: Annotated[str, IsRegex] = Field("", description="With background, a regex to await in the output.")
    outside_sandbox: bool = False

    @classmethod
    def with_own_names(cls, given: Mapping[str, Any]) -> Mapping[str, Any]:
        """Accept Codex's `timeout_ms`."""
        meant = dict(super().with_own_names(given))
        with contextlib.suppress(LookupError, ValueError, TypeError):
            meant.setdefault("timeout", min(float(meant["timeout_ms"]) / 1000, _MILLISECONDS_FROM - 1))
            del meant["timeout_ms"]
        return meant


@tool("command", "Run {command}", ToolFlag.ESSENTIAL | ToolFlag.BUILDS_ON_EDITS)
async def execute_command(args: Args, context: ToolContext) -> CommandProposal:
    """Run a command in a fresh shell at the workspace root. It has no input and no terminal."""
    seconds = args.timeout / 1000 if args.timeout >= _MILLISECONDS_FROM else args.timeout
    return CommandProposal(
        args.command,
        timeout=seconds,
        background=args.background or bool(args.until),
        requires_approval=args.requires_approval,
        until=args.until,
        outside_sandbox=args.outside_sandbox,
    )
