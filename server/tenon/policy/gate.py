"""Whether a call may go ahead: by the settings, by an earlier `Always`, or by the user's answer."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from pathlib import Path

from tenon.agent.turn import Turn
from tenon.config.places import project_dir
from tenon.config.store import load_store, save_store
from tenon.core.approvals import Answer, Approval, Effect
from tenon.core.errors import ToolError
from tenon.core.events import Notice, UserSaid
from tenon.task.records import Allowed
from tenon.text.display import one_line


class Rejected(ToolError):
    """The user said no."""


@dataclass(frozen=True)
class Standing:
    """How a call stands with the approvals that last."""

    covered: bool
    rules: tuple[str, ...] = ()  # what `Always` would add, each as "effect" or "effect:subject"
    wording: str = ""  # those rules, for the user


def granted(turn: Turn) -> set[str]:
    return turn.task.state.allowed | set(load_store(_folder_rules(turn)).get("allowed", ()))


def standing_of(turn: Turn, effect: Effect) -> Standing:
    covered = effect in turn.settings.auto_approve or effect in granted(turn)
    return Standing(covered, (effect,), f"all {effect}s")


async def permit(
    turn: Turn,
    approval: Approval,
    standing: Standing | None = None,
    *,
    insist: bool = False,
    moot: Callable[[], Awaitable[None]] | None = None,
) -> Answer:
    """Raises unless the call may go ahead. With `insist`, no standing approval will do."""
    # An insistence on a path holds each time, so no rule is offered for it.
    standing = standing or (Standing(covered=False) if insist else standing_of(turn, approval.effect))
    if standing.covered and not insist:
        return Answer("approve")
    if not turn.desk.attended:
        way_out = "Pass --yes to allow edits and commands."
        if insist:
            way_out = (
                f"{' '.join(approval.warnings)} Even --yes does not cover that: run Tenon in a terminal."
            )
        message = f"Refused, since nobody is there to approve it: {one_line(approval.title)}. {way_out}"
        turn.warn_once(message)
        raise ToolError(f"{message} Do what you can without it, and tell the user.")

    offered = standing.wording if standing.rules and not standing.covered else ""
    answer = await turn.desk.approve(turn.task, replace(approval, always=offered), moot)
    if answer.reason:
        turn.task.announce(UserSaid(answer.reason))
    if answer.decision == "reject" or answer.hunks == ():
        advice = (
            f"Their reason: {answer.reason}" if answer.reason else "Ask what they want, or go on without it."
        )
        raise Rejected(f"The user rejected this call, so nothing was done. {advice}")
    if offered and answer.decision == "always_task":
        turn.task.append(Allowed(standing.rules))
    elif offered and answer.decision == "always_folder":
        path = _folder_rules(turn)
        save_store(path, {"allowed": sorted({*load_store(path).get("allowed", ()), *standing.rules})})
        turn.task.announce(
            Notice(f"This folder now allows {offered}. To take that back, edit {path}.", "info")
        )
    return answer


def _folder_rules(turn: Turn) -> Path:
    return project_dir(turn.workspace.root) / "allowed.json"
