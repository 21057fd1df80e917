"""Runs a job in a child task, which has a context of its own and no rights but its parent's."""

from collections.abc import Callable
from dataclasses import replace

from tenon.agent.turns.running_turn import RunningTurn
from tenon.config.settings import Settings
from tenon.core import events
from tenon.core.cancellation import uninterrupted
from tenon.core.results import ToolOutcome
from tenon.core.user_message import UserMessage
from tenon.task.records import MessageAccepted
from tenon.task.role import SubagentRole
from tenon.task.task import Task
from tenon.text.display import count, one_line
from tenon.tools.actions.background_commands import hand_over
from tenon.tools.proposals import SubagentProposal

MOST_STEPS = 100


def with_role(settings: Settings, role: SubagentRole) -> Settings:
    """Return a subagent's settings: its role's model, and always a limit on its steps."""
    own = {"max_steps": settings.max_steps or MOST_STEPS, "model": role.model or settings.model}
    return settings.model_copy(update=own)


def role_for_call(role: SubagentRole, job: SubagentProposal, parent: Task, call_id: str) -> SubagentRole:
    started = [event for event in parent.state.events if isinstance(event, events.ToolStarted)]
    number = [event.id for event in started if event.subagent].index(call_id) + 1
    label = f"Subagent {number} ({one_line(job.agent, 40)}: {one_line(job.prompt, 40)})"
    return replace(role, label=label, call_id=call_id)


async def run_child(child: Task, job: SubagentProposal, start: Callable[[], RunningTurn]) -> ToolOutcome:
    """Run a subagent to its end. `start` begins its turn, which then holds its log."""
    await _open(child, job)
    turn = start()
    try:
        await turn.ended.wait()
    finally:
        turn.cancel()
        await uninterrupted(turn.ended.wait())
    outcome = _outcome(child, turn.ending)
    if child.worktree:
        return outcome
    return replace(outcome, text="\n".join([outcome.text, *hand_over(child)]))


def _outcome(child: Task, ending: events.TurnEnded) -> ToolOutcome:
    finished = [event for event in child.state.events if isinstance(event, events.ToolFinished)]
    summary = count(len(finished), "call")
    diff = "".join(event.diff for event in finished)
    if ending.outcome == "done":
        return ToolOutcome(ending.answer, summary, diff=diff, output=ending.answer)
    said = [event.text for event in child.state.events if isinstance(event, events.TextDelta)]
    reason = ending.cause or ending.error or "The user stopped it."
    changes = "so nothing was merged" if child.worktree else "and any changes of its own stand"
    text = "\n".join([f"The subagent did not finish, {changes}. {reason}", *said[-1:]])
    return ToolOutcome(
        text, f"{summary}; {reason}", is_error=True, diff=diff, not_model_error=ending.outcome == "cancelled"
    )


def tell_parent(child: Task, event: events.Event) -> None:
    """Show a subagent's calls, retries and warnings in its parent."""
    assert child.parent and child.role
    match event:
        case events.ToolStarted():
            child.parent.emit(events.ToolOutput(child.role.call_id, f"{event.title}\n"))
        case events.Retrying(reason):
            child.parent.emit(events.ToolOutput(child.role.call_id, f"{one_line(reason)} Trying again.\n"))
        case events.Notice(text, "warning"):
            child.parent.warn_once(f"{child.role.label}: {text}")


async def _open(child: Task, job: SubagentProposal) -> None:
    await child.acquire()
    try:
        title = job.prompt.strip().partition("\n")[0][:200]
        child.write_header(title)
        child.append(MessageAccepted(UserMessage(job.prompt, attachments=job.attachments), "task"))
        child.append(events.TurnStarted(job.prompt, child.mode))
    except BaseException:
        child.release()
        raise
