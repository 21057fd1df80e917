"""Whether a call may go ahead: by the settings, or by the user's answer."""

from collections.abc import Awaitable, Callable

from tenon.agent.turn import Turn
from tenon.core.approvals import Answer, Approval
from tenon.core.errors import ToolError
from tenon.core.text import one_line


class Rejected(ToolError):
    """The user said no."""


def covered(turn: Turn, approval: Approval) -> bool:
    """Whether a standing approval covers calls of this kind."""
    return approval.effect in turn.settings.auto_approve


async def permit(
    turn: Turn, approval: Approval, *, insist: bool = False, moot: Callable[[], Awaitable[None]] | None = None
) -> Answer:
    """Raises unless the call may go ahead. With `insist`, no standing approval will do."""
    if covered(turn, approval) and not insist:
        return Answer("approve")
    if not turn.desk.staffed:
        if insist:
            way_out = (
                f"{' '.join(approval.warnings)} Even --yes does not cover that: run Tenon in a terminal."
            )
        else:
            way_out = "Pass --yes to allow edits and commands."
        message = f"Refused, since nobody is there to approve it: {one_line(approval.title)}. {way_out}"
        turn.warn_once(message)
        raise ToolError(f"{message} Do what you can without it, and tell the user.")
    answer = await turn.desk.approve(turn.task, approval, moot)
    if answer.decision == "reject" or answer.hunks == ():
        advice = (
            f"Their reason: {answer.reason}"
            if answer.reason
            else "Ask what they want instead, or go on without it."
        )
        raise Rejected(f"The user rejected this call, so nothing was done. {advice}")
    return answer
