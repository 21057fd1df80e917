"""Takes a user's message into a task: as a new turn, as an addition to the running one, or as a command."""

from dataclasses import replace
from functools import partial

from tenon.agent.client import Client
from tenon.agent.messages.intake import (
    add_to_turn,
    name_added_attachments,
    require_sendable,
    with_editors_selection,
    without_secrets,
)
from tenon.agent.messages.joining import admit_to_turn
from tenon.agent.messages.remember import NewRule, remember_as_turn, remember_in_turn, rule_in
from tenon.agent.tasks.runner import TaskRunner
from tenon.agent.verify.command import verify_argument, verify_as_turn
from tenon.agent.worktrees.lifetime import require_same_workspace
from tenon.core.errors import UsageError
from tenon.core.events import HistoryInvalidated, Notice, UserMessageEvent
from tenon.core.user_message import UserMessage
from tenon.task.records import MessageAccepted, MessageWithdrawn
from tenon.task.task import Task


async def send(runner: TaskRunner, task: Task, message: UserMessage, client: Client) -> None:
    """Log a message. It starts a turn, or else joins the one that is running."""
    require_sendable(message)
    if task.is_subagent:
        raise UsageError("This is a subagent, which takes no messages. Go back to its task to write.")
    with runner.acting_for(client, task):
        async with task.input_lock:
            rule = await rule_in(message.text, task)
            if rule:
                await _remember(runner, task, message, rule, client)
                return
            check = await verify_argument(message.text, task)
            if check is not None:
                await _verify(runner, task, message, check, client)
                return
            files = task.workspace.files
            typed = message
            if client.editor is None and task.id not in runner.turns:
                message = await with_editors_selection(message, files.editor)
            message, notices = without_secrets(message, files, client.other_folders)
            notices += name_added_attachments(typed, message, files)
            if message.attachments:  # A selection may quote a secret file from anywhere in the project.
                await task.workspace.secrets.read_nearby()
                await task.workspace.secrets.refresh()
            if await runner.is_in_turn(task):
                require_same_workspace(task, message)
                admit_to_turn(runner.project, task, client, runner.beginners[task.id])
                runner.senders[task.id] = client
                add_to_turn(task, message, runner.project.pending)
            else:
                await runner.start_turn(task, message, client)
            for notice in notices:
                task.announce(notice)
            runner.publish(task)


async def _remember(
    runner: TaskRunner, task: Task, message: UserMessage, rule: NewRule, client: Client
) -> None:
    """Add a rule in a turn of its own, or at the running turn's next pause."""
    client.require_user("add a rule")
    rule.require_text()
    await task.refresh()
    command = replace(message, mode=message.mode or task.state.mode, attachments=())
    is_in_turn = await runner.is_in_turn(task)
    waits_for, _ = runner.project.pending.awaited_by(task.id)
    if not is_in_turn:
        await runner.start_turn(task, command, client, partial(remember_as_turn, task, command.text, rule))
    elif waits_for and not task.state.unfinished:
        with task.delaying_release():
            task.announce(UserMessageEvent(command.text))
            await remember_in_turn(task, rule)
    else:
        # An edit now would split a reply, or get between the log's records of a command.
        task.append(MessageAccepted(command, "addition"))
        task.emit(task.state.queued[-1])
    if message.attachments:
        task.announce(Notice("A rule is only text, so the attachments were left out."))
    runner.publish(task)


async def _verify(runner: TaskRunner, task: Task, message: UserMessage, check: str, client: Client) -> None:
    """Begin a turn of `/verify`, with the check that the user named, if any."""
    client.require_user("run /verify")  # Its command runs unasked.
    await task.refresh()
    if task.state.header is None:
        raise UsageError(
            "/verify needs a task that has begun. Use `tenon run --resume ID /verify` (`/resume` in a chat)."
        )
    if await runner.is_in_turn(task):
        raise UsageError("The task is still working. Send /verify when its turn has ended.")
    command = replace(message, mode=message.mode or task.state.mode, attachments=())
    work = partial(verify_as_turn, runner.project, client, task, command.text, check)
    await runner.start_turn(task, command, client, work)
    if message.attachments:
        task.announce(Notice("/verify takes only a command, so the attachments were left out."))
    runner.publish(task)


async def take_back(runner: TaskRunner, task: Task, number: int | None) -> UserMessage:
    """Withdraw a queued message, by default the newest."""
    async with task.input_lock, runner.writable(task):
        queued = task.state.waiting_messages
        accepted = queued.get(number or max(queued, default=0))
        if accepted is None:
            raise UsageError("No such message is queued. The model may have got it already.")
        # Two messages may be equal, so this one is found by its identity.
        index = next(index for index, entry in enumerate(task.state.inbox) if entry is accepted)
        task.append(MessageWithdrawn(index))
        task.emit(HistoryInvalidated())
    return accepted.message
