"""Logs the start and the result of a call, for the model and for the user."""

import asyncio
import contextlib
from dataclasses import replace
from typing import Any

from tenon.core.events import RefusedCall, ToolFinished, ToolStarted
from tenon.core.messages import ToolCall
from tenon.core.results import ToolOutcome
from tenon.models.images import with_fitted_images
from tenon.task.records import CallRefused
from tenon.task.role import subagent_id
from tenon.task.saved_output import output_folder, save_output
from tenon.task.task import Task
from tenon.text.display import one_line, shorten
from tenon.tools.catalogue import accepted_tools
from tenon.tools.declaration import Tool, ToolFlag

_LONGEST_DIFF = 200_000  # characters that the user is shown
_LONGEST_OUTPUT = 4000
_CUT = "\n[Cut here: the result was too long.]"


def record_start(task: Task, call: ToolCall) -> None:
    tool = accepted_tools(task).get(call.name)
    if not _is_quiet(tool):
        task.announce(_started_event(task, call, tool))


async def record_result(task: Task, call: ToolCall, result: ToolOutcome, budget: int) -> None:
    """Answer the call. `budget` is about the most characters that the model gets."""
    tool = accepted_tools(task).get(call.name)
    result = await with_fitted_images(result)
    if tool and tool.effect in ("edit", "mcp"):
        await task.workspace.secrets.refresh(after_changes=tool.effect == "mcp")
    text = await _text_for_model(task, call, tool, result, budget)
    task.answer(call, replace(result, text=text))

    if result.refused:
        title = _started_event(task, call, tool).title
        task.owner.append(CallRefused(RefusedCall(call.id, call.name, title)))
    if _is_quiet(tool):
        if not result.is_error:
            return
        task.announce(_started_event(task, call, tool))
    finished = ToolFinished(
        call.id,
        ok=not result.is_error,
        summary=one_line(result.summary),
        diff=shorten(result.diff, _LONGEST_DIFF),
        output=shorten(result.output, _LONGEST_OUTPUT),
        exit_code=result.exit_code,
        only_exit_code=result.only_exit_code,
    )
    task.announce(finished)


async def _text_for_model(
    task: Task, call: ToolCall, tool: Tool | None, result: ToolOutcome, budget: int
) -> str:
    text = result.text
    full_text = result.full_text
    if len(text) > budget * 1.1:
        if not result.shows_secrets:
            # A cut could leave half a secret, which would no longer be recognised.
            text = await asyncio.to_thread(task.redactor.hide, text)
        full_text = full_text or text
        text = text[:budget] + _CUT

    parts = [text]
    if tool:
        parts.append(tool.note_on_unknown_arguments(call.arguments))
    parts.append(task.redactor.hide(result.remark))
    if full_text:
        parts.append(await _save_full_text(task, full_text))
    return "\n".join(filter(None, parts))


async def _save_full_text(task: Task, text: str) -> str:
    """Keep the text in a file, and return a line that tells the model where."""
    folder = output_folder(task.workspace.project_root, task.owner.id)
    text = await asyncio.to_thread(task.redactor.hide, text)
    try:
        path = await asyncio.to_thread(save_output, folder, text)
    except OSError as error:
        return f"The full output could not be kept: {error.strerror}."
    return f"Full output: {path.as_posix()}"


def _is_quiet(tool: Tool | None) -> bool:
    return tool is not None and ToolFlag.QUIET in tool.flags


def _started_event(task: Task, call: ToolCall, tool: Tool | None) -> ToolStarted:
    if tool is None:
        return ToolStarted(call.id, call.name, one_line(call.name))
    arguments = _as_in_worktree(task, call, tool)
    paths = [task.state.path_named(name) for name in tool.named_paths(arguments)]
    labels = tuple(task.workspace.files.label(path) for path in paths)
    subagent = subagent_id(task.id, call.id) if tool.kind == "subagent" else ""
    return ToolStarted(call.id, call.name, tool.title(arguments), tool.kind, labels, subagent)


def _as_in_worktree(task: Task, call: ToolCall, tool: Tool) -> dict[str, Any]:
    """Return the call's arguments without paths into the user's folder, which it would seem to change."""
    files = task.workspace.files
    arguments = dict(call.arguments)
    names = tool.named_paths(arguments)
    for key, value in call.arguments.items():
        if value not in names:
            continue
        with contextlib.suppress(ValueError):  # The call itself reports a name that no file can have.
            path = files.in_worktree(files.root / value)
            if path != files.root / value:
                arguments[key] = files.label(path)
    return arguments
