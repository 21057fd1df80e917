"""Answers or cancels a turn that runs in the server."""

from typing import TYPE_CHECKING

from tenon.core.approvals import Approval, ApprovalAnswer
from tenon.core.errors import TenonError, UsageError
from tenon.core.reports import Status, TaskSummary
from tenon.text.display import count
from tenon_cli import streams

if TYPE_CHECKING:
    from tenon.agent.terminal import TerminalAgent

_STATUS_WORDS: dict[Status, str] = {
    "running": "is still working",
    "waiting": "waits for you",
    "interrupted": "was cut off when its Tenon ended",
    "failed": "has failed",
    "stopped": "has stopped",
    "done": "is done",
}


async def answer_approval(agent: "TerminalAgent", typed_id: str | None, answer: ApprovalAnswer) -> None:
    """Answer the task's oldest approval, and say which that was."""
    task = _choose_task(agent, typed_id, ("waiting",), "waits for an answer")
    approvals = _approvals_of(agent, task.id)
    if not approvals:
        state = agent.state(task.id)
        if state and state.waiting == "question":
            raise TenonError(
                f"Task {task.id} asks a question, and not for approval. `tenon wait {task.id}` shows it, "
                f"and `tenon run --resume {task.id} ANSWER` answers it."
            )
    if not (approvals and agent.answer(approvals[0].id, answer)):
        raise TenonError(f"Task {task.id} has just stopped waiting. `tenon wait {task.id}` shows why.")
    verb = "Rejected" if answer.decision == "reject" else "Approved"
    streams.say(f"{verb} in task {task.id}: {approvals[0].title}")
    for warning in approvals[0].warnings:
        streams.say(f"  ! {warning}")
    if len(approvals) > 1:
        streams.say(f"It still waits for {count(len(approvals) - 1, 'approval')}.")


async def cancel_turn(agent: "TerminalAgent", typed_id: str | None) -> None:
    """Cancel the task's turn, and return once it has ended."""
    task = _choose_task(agent, typed_id, ("running", "waiting"), "is running")
    if not agent.cancel(task.id):
        raise TenonError(f"Task {task.id} has just ended by itself.")
    await agent.wait(task.id)
    streams.say(f"Cancelled task {task.id}: {task.title}")


def _approvals_of(agent: "TerminalAgent", task_id: str) -> list[Approval]:
    return [approval for owner, approval in agent.approvals() if owner == task_id]


def _choose_task(
    agent: "TerminalAgent", typed_id: str | None, statuses: tuple[Status, ...], condition: str
) -> TaskSummary:
    """Return the task with this id, or else the only one in such a status. `condition` words the status."""
    tasks = agent.tasks()
    if typed_id is None:
        tasks = [task for task in tasks if task.status in statuses]
        if not tasks:
            raise TenonError(f"No task in {agent.root} {condition}. `tenon tasks` lists them.")
        if len(tasks) > 1:
            rows = "".join(f"\n  {task.id}  {task.title}" for task in tasks)
            raise UsageError(f"More than one task {condition}. Give one of these ids:{rows}")
    else:
        task_id = agent.find(typed_id)
        tasks = [task for task in tasks if task.id == task_id]
        if not tasks:
            raise UsageError(f"{task_id} is a subagent. Give the id of its task, which `tenon tasks` lists.")
    task = tasks[0]
    if task.status not in statuses:
        raise TenonError(
            f"Task {task.id} {_STATUS_WORDS[task.status]}, so nothing in it {condition}. "
            f"`tenon wait {task.id}` shows its last turn."
        )
    if task.elsewhere:
        raise TenonError(
            f"Task {task.id} runs outside the server, in a `tenon run` or another Tenon. Go to that window."
        )
    return task
