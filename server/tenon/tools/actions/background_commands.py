"""Looks after background commands, and tells the user and the model when one has ended."""

import asyncio
import contextlib
import time

from tenon.core.events import BackgroundCommandEvent, Emit, Notice
from tenon.core.messages import Text
from tenon.task.background import BackgroundCommand
from tenon.task.records import FilesChanged, SentToModel
from tenon.task.saved_output import output_folder, save_output
from tenon.task.task import Task
from tenon.text.display import one_line
from tenon.text.folding import fold
from tenon.text.tracebacks import tracebacks
from tenon.tools.actions.command_output import SHOWN_OUTPUT, without_secrets
from tenon.workspace.shell.processes import Process

_LAST_LINES = 30
_MOST_CHARACTERS = 2000


def keep_in_background(task: Task, process: Process) -> int:
    """Give a process its number. A subagent's is listed in its parent too, where the user looks."""
    owner = task.owner
    number = owner.state.background_commands + 1
    label = one_line(task.redactor.hide(process.line))
    command = BackgroundCommand(number, process, label, owner.state.turns)
    task.background[number] = command
    owner.background[number] = command
    if command.is_running:
        process.on_exit = lambda: owner.emit(BackgroundCommandEvent(number, label, running=False))
        later = f"what background command {number} changed after it had started"
        task.ledger_owner.append(FilesChanged((), time.time(), unwatched=(later,)))
    else:
        # The call's own result tells both of them.
        command.user_knows_end = True
        command.end_read_in_turn = owner.state.turns
    owner.announce(BackgroundCommandEvent(number, label, running=command.is_running))
    return number


def hand_over(subagent: Task) -> list[str]:
    """Leave a finished subagent's commands to its parent, and return what the parent's model is to hear."""
    lines = [
        f"Its background command {command.number} is now yours, under that id: {one_line(command.label, 100)}"
        for command in subagent.background.values()
        if command.end_read_in_turn is None
    ]
    subagent.background.clear()
    return lines


def tell_user_of_endings(task: Task, show: Emit) -> None:
    for command in task.background.values():
        if command.has_news_for_user:
            has_failed = command.process.exit_code != 0 and not command.was_stopped
            text = f"Background command {command.number} {command.status}: {one_line(command.label, 100)}"
            show(Notice(text, "warning" if has_failed else "info", "background"))
            command.user_knows_end = True


async def tell_model_of_endings(task: Task) -> None:
    """Log each end that the model has not read. The task's log must be held, and no call may be open."""
    for command in list(task.background.values()):
        if command.has_news_for_model:
            report = await _report(task, command)
            task.append(SentToModel((Text(report),), keep=True))
            command.end_read_in_turn = task.owner.state.turns


async def _report(task: Task, command: BackgroundCommand) -> str:
    process = command.process
    await process.wait(0)  # Its last output may still be in the pipe.
    # The output stays in the buffer for `command_status`. It is cut only once it is redacted, since half a
    # secret would not be recognised.
    output = await without_secrets(task, process, process.output.peek())
    last_lines = await asyncio.to_thread(_last_lines, output, process)
    lines = [f"[Background command {command.number} {command.status}: {one_line(command.label, 100)}]"]
    if last_lines:
        lines += ["Its last lines:", last_lines]
    if last_lines != output:
        folder = output_folder(task.workspace.project_root, task.owner.id)
        with contextlib.suppress(OSError):
            path = await asyncio.to_thread(save_output, folder, output)
            lines.append(f"Full output: {path.as_posix()}")
    if not command.was_stopped:
        lines += process.explain(output)
    return "\n".join(lines)


def _last_lines(output: str, process: Process) -> str:
    """Return the output's end, with a traceback that reaches into it or explains a failure."""
    output = fold(output, process.line, SHOWN_OUTPUT).text
    tail = "\n".join(output[-_MOST_CHARACTERS:].split("\n")[-_LAST_LINES:])
    tail_start = len(output) - len(tail)
    start, end = max((span for span in tracebacks(output) if span[0] < tail_start), default=(0, 0))
    if not 0 < end - start <= SHOWN_OUTPUT:
        return tail
    if end + 1 >= tail_start:
        return output[start:]
    return f"{output[start:end]}\n[Lines are left out here.]\n{tail}" if process.exit_code else tail
