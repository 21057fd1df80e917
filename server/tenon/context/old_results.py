"""Makes room in the context by moving old tool results into files."""

import asyncio
import base64
from pathlib import Path

from tenon.core.errors import ToolError
from tenon.core.events import Notice
from tenon.core.messages import Image
from tenon.models.tokens import tokens_of
from tenon.task.conversation import AnsweredCall
from tenon.task.records import ResultsDropped
from tenon.task.saved_output import output_folder, save_file, save_output
from tenon.task.task import Task
from tenon.text.display import count
from tenon.tools.catalogue import TOOLS
from tenon.tools.read_file import Args as ReadArguments
from tenon.tools.read_file import read_file

# Shares of the window. Each batch spoils the service's cache, so it must make room for a long while.
_FOR_NEWEST = 0.15
_FULLEST_AFTERWARDS = 0.6

_NOTE_TOKENS = 60  # about what stands in a result's place
_SMALLEST_DROPPED = 200  # tokens


async def drop_old_results(task: Task, window: int) -> bool:
    """Drop the old results if that frees enough, and return whether it did."""
    context = task.state.context
    old = [result for result in _old_results(task, window) if _may_go(task, result)]
    freed = sum(tokens_of(result.sent.blocks) - _NOTE_TOKENS for result in old)
    if not old or context.tokens - freed > window * _FULLEST_AFTERWARDS:
        return False
    try:
        notes = await asyncio.to_thread(lambda: {result.call.id: _save(task, result) for result in old})
    except OSError:
        return False  # A summary needs no files.
    # This comes first, so that a crash in between errs on the safe side.
    _mark_files_unseen(task, old)
    task.append(ResultsDropped(notes))
    text = f"The context is nearly full: {count(len(old), 'old result')} moved to files."
    task.announce(Notice(text, "info", topic="compaction"))
    return True


def _old_results(task: Task, window: int) -> list[AnsweredCall]:
    """Return the results but for the newest, and for those that the model has yet to answer."""
    context = task.state.context
    unanswered = {sent.answers for sent in context.unanswered}
    results = list(context.results.values())
    room = window * _FOR_NEWEST
    while results:
        room -= tokens_of(results[-1].sent.blocks)
        if room < 0 and results[-1].call.id not in unanswered:
            break
        results.pop()
    return results


def _may_go(task: Task, result: AnsweredCall) -> bool:
    """Return false for what the model may still be following: a skill, or the user's answer or edit."""
    tool = TOOLS.get(result.call.name)
    if tool is None or tokens_of(result.sent.blocks) < _SMALLEST_DROPPED:
        return False
    # A rejection carries the user's reason.
    if any(len(text) > 100 and text in result.text for text in task.state.conversation.user_messages):
        return False
    path = _file_read(task, result)
    if path and path.name == "SKILL.md":
        return False
    return tool.effect in ("read", "command", "mcp", "web") or tool.kind == "subagent"


def _save(task: Task, result: AnsweredCall) -> str:
    """Save the result, and return the note that takes its place. This writes to the disk."""
    folder = output_folder(task.workspace.project_root, task.owner.id)
    lines = ["This old result was dropped to make room."]
    lines += (f"Image: {_save_image(folder, image).as_posix()}" for image in result.images)
    lines.append(f"Full output: {save_output(folder, task.redactor.hide(result.text)).as_posix()}")
    return "\n".join(lines)


def _save_image(folder: Path, image: Image) -> Path:
    return save_file(folder, base64.b64decode(image.data), image.media_type.removeprefix("image/"))


def _mark_files_unseen(task: Task, dropped: list[AnsweredCall]) -> None:
    """Stop the model from rewriting a file whose text has gone. That text stays the base of its edits."""
    task.seen.deliver()  # The newest results stay, and go out with the next request.
    known = task.seen.known
    lost = {_file_read(task, result) for result in dropped if result.call.name == read_file.name}
    if not lost <= known.keys():
        lost = set(known)  # A file may have been moved since, and any of these may be it.
    dropped_ids = {result.call.id for result in dropped}
    for result in task.state.context.results.values():
        path = _file_read(task, result)
        if path is None or path not in known or result.call.id in dropped_ids:
            continue
        if _shows_all(result, known[path].text):
            lost.discard(path)
    for path in [path for path in known if path in lost]:
        task.seen.wrote(path, known[path].text, whole=False)


def _shows_all(result: AnsweredCall, text: str | None) -> bool:
    rows = set(result.text.splitlines())
    return all(f"{number} | {line}" in rows for number, line in enumerate((text or "").splitlines(), 1))


def _file_read(task: Task, result: AnsweredCall) -> Path | None:
    if result.call.name != read_file.name:
        return None
    try:
        arguments = read_file.validate(result.call.arguments)
        assert isinstance(arguments, ReadArguments)
        return task.workspace.files.resolve(arguments.path)
    except ToolError:
        return None
