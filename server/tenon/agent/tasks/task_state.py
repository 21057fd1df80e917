"""How a task stands, as front ends draw it."""

from tenon.agent.turns.activity import Activity
from tenon.agent.turns.running_turn import RunningTurn
from tenon.core.reports import QueuedMessage, RunningCommand, TaskState
from tenon.policy.pending import PendingApprovals
from tenon.task.history import is_unmerged
from tenon.task.task import Task
from tenon.task.usage import usage_gauge
from tenon.text.display import one_line


def state_of(task: Task, turn: RunningTurn | None, pending: PendingApprovals) -> TaskState:
    state = task.state
    waiting, subject = pending.awaited_by(task.id)
    activity = turn.activity.current if turn else None
    if waiting:
        activity = Activity("waiting", "Waiting for you", one_line(subject))
    window = turn.window if turn else None
    last_model = state.conversation.last_usage.model if state.conversation.last_usage else ""
    model = window.model if window else last_model
    usage = usage_gauge(state, window.tokens if window else None)
    queued = [
        QueuedMessage(number, one_line(accepted.message.text))
        for number, accepted in state.waiting_messages.items()
    ]
    return TaskState(
        task.id,
        one_line(task.title),
        state.mode,
        running=turn is not None,
        unfinished=state.in_turn and turn is None,
        waiting=waiting,
        activity=activity.words if activity else "",
        activity_kind=activity.kind if activity else None,
        detail=activity.detail if activity else "",
        can_undo=turn is None and bool(state.ledger.standing_turns()),
        can_redo=turn is None and state.can_redo,
        silent_for=turn.activity.silent_for if turn else 0,
        elsewhere=task.runs_elsewhere,
        parent=state.header.parent if state.header else "",
        queued=tuple(queued),
        worktree=str(task.workspace.root) if task.workspace.worktree else "",
        unmerged=task.worktree is not None and is_unmerged(task.log_path),
        conflicts=state.worktree_steps.conflicts(),
        plan_ready=_has_plan_to_carry_out(task),
        model=model,
        gauge=" · ".join(filter(None, [one_line(model, 40), usage])),
        usage=usage,
        undone=state.can_redo and any(undo.changes for undo in state.ledger.undos),
        background=tuple(
            RunningCommand(command.number, command.label) for command in task.running_commands()
        ),
    )


def _has_plan_to_carry_out(task: Task) -> bool:
    state = task.state
    if state.mode != "plan" or state.in_turn or task.is_subagent:
        return False
    ending = state.conversation.last_ending
    if ending is None or ending.outcome != "done" or not ending.answer:
        return False
    return state.conversation.ended_in == "plan"
