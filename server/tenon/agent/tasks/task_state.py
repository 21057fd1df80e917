"""How a task stands, as front ends draw it."""

from tenon.agent.turns.running_turn import RunningTurn
from tenon.core.reports import QueuedMessage, TaskState
from tenon.policy.pending import PendingApprovals
from tenon.task.task import Task
from tenon.task.usage import gauge
from tenon.text.display import one_line


def state_of(task: Task, turn: RunningTurn | None, pending: PendingApprovals) -> TaskState:
    state = task.state
    waiting, subject = pending.awaited_by(task.id)
    activity, detail = (turn.activity.words, turn.activity.detail) if turn else ("", "")
    activity_kind = turn.activity.kind if turn else None
    if waiting:
        activity_kind = "waiting"
        activity, detail = "Waiting for you", one_line(subject)
    window = turn and turn.window
    model = window.model if window else state.spent.model if state.spent else ""
    has_plan = state.last_ending and state.last_ending.outcome == "done" and state.last_ending.answer
    is_planning = state.mode == "plan" and not (state.in_turn or task.is_subagent)
    return TaskState(
        task.id,
        one_line(state.header.title) if state.header else "",
        state.mode,
        running=turn is not None,
        unfinished=state.in_turn and turn is None,
        waiting=waiting,
        activity=activity,
        activity_kind=activity_kind,
        detail=detail,
        can_undo=turn is None and bool(state.ledger.standing_turns()),
        can_redo=turn is None and bool(state.ledger.undos or state.rewinds),
        silent_for=turn.activity.silent_for if turn else 0,
        elsewhere=task.runs_elsewhere,
        parent=state.header.parent if state.header else "",
        queued=tuple(
            QueuedMessage(n, one_line(one.message.text)) for n, one in state.waiting_messages.items()
        ),
        plan_ready=bool(has_plan and is_planning and state.timeline[-1].started.mode == "plan"),
        model=model,
        gauge=gauge(model, state, window.tokens if window else None),
    )
