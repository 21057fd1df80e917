"""Puts an edit into every editor that holds its file, and copes with one that freezes or leaves."""

import asyncio
import contextlib
from collections.abc import Coroutine, Sequence
from pathlib import Path
from typing import Any, TypeVar

from tenon.core.editor import Buffer, UnconfirmedEditError
from tenon.core.errors import ToolError
from tenon.core.events import Notice
from tenon.text.diffs import keep_line_ends
from tenon.text.display import one_line
from tenon.text.encoding import decode
from tenon.text.line_ends import same_lines
from tenon.text.merge import merge
from tenon.workspace import disk
from tenon.workspace.editors.registry import ConnectedEditor
from tenon.workspace.editors.scope import Holder
from tenon.workspace.editors.sender import current_sender, notify_sender

T = TypeVar("T")

QUIET_WAIT = 3.0  # seconds, before the user is told that an editor does not answer
_ATTEMPTS = 15  # against a user who keeps typing


class EditorLeftError(ToolError):
    pass


def require_one_text(holders: Sequence[Holder]) -> None:
    unsaved = [holder for holder in holders if holder.buffer.unsaved]
    if not unsaved:
        return
    first = unsaved[0]
    name = first.buffer.path.name
    if not all(same_lines(holder.buffer.text, first.buffer.text) for holder in unsaved[1:]):
        names = " and ".join(holder.connected.describe() for holder in unsaved)
        cause = f"{names} hold different unsaved text of it."
        raise ToolError(
            f"{name} was not changed: {cause} Ask the user to save one, and to reload the other.",
            for_user=f"{name} was not changed. Save it in one editor, and reload it in the other: {cause}",
        )
    for other in holders:
        if _has_newer_save(other.buffer, first.buffer):
            stale = first.connected.describe()
            cause = f"{other.connected.describe()} has a newer save than the unsaved text in {stale}."
            raise ToolError(
                f"{name} was not changed: {cause} Ask the user to reload or save it there.",
                for_user=f"{name} was not changed. Reload or save it in {stale}: {cause}",
            )


def _has_newer_save(clean: Buffer, unsaved: Buffer) -> bool:
    """Tell whether an edit to the unsaved buffer would miss what the user has saved in another editor."""
    if clean.unsaved or not unsaved.file_time or same_lines(clean.text, unsaved.text):
        return False
    return clean.file_time > unsaved.file_time and clean.saved_at > unsaved.saved_at


async def apply_everywhere(holders: Sequence[Holder], buffer: Buffer, text: str) -> bool:
    """Change the first holder's buffer, and then each copy of it, whose next save would erase the edit."""
    require_one_text(holders)
    if not holders:
        return False
    connected, current = holders[0]
    # The buffer may be that of an editor which has left, and each editor counts its own versions.
    if current.version == buffer.version and current.text != buffer.text:
        return False
    try:
        if not await ask(connected, buffer.path, connected.editor.apply(buffer, text)):
            return False
    except EditorLeftError:
        # The editor may have saved the edit as its last act. If not, the next attempt takes the disk.
        if not await asyncio.to_thread(_is_on_disk, buffer.path, text):
            return False
    for other, copy in holders[1:]:
        if copy.unsaved == current.unsaved and same_lines(copy.text, current.text):
            await _update_copy(other, copy, text)
    return True


async def ask(connected: ConnectedEditor, path: Path, request: Coroutine[Any, Any, T]) -> T:
    """Wait for an editor for as long as it takes, unless it leaves or the turn is cancelled."""
    sender = current_sender()
    job = asyncio.create_task(request)
    waits = [job, asyncio.create_task(connected.left.wait())]
    try:
        await asyncio.wait([job], timeout=QUIET_WAIT)
        if not (job.done() or connected.left.is_set()):
            connected.is_slow = True
            notify_sender(connected.waiting_notice())
            if sender:
                waits.append(asyncio.create_task(sender.cancelled.wait()))
            await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        has_result = job.done() and not job.cancelled() and not job.exception()
        if connected.left.is_set() and not has_result:
            raise EditorLeftError(f"{connected.name} has closed.")
        if not job.done():
            raise UnconfirmedEditError(f"{connected.name} did not answer, and may yet change {path.name}.")
        return job.result()
    finally:
        for wait in waits:
            wait.cancel()


async def _update_copy(connected: ConnectedEditor, copy: Buffer, text: str) -> None:
    try:
        await ask(connected, copy.path, _merge_into_copy(connected, copy, text))
    except EditorLeftError:
        pass
    except ToolError as error:
        warning = f"{connected.describe()} lacks the edit to {one_line(copy.path.name)}. {error.reason}"
        notify_sender(Notice(f"{warning} Reload the file there before you save it."))


async def _merge_into_copy(connected: ConnectedEditor, copy: Buffer, text: str) -> None:
    editor = connected.editor
    path = copy.path
    if not copy.unsaved:
        if editor.capabilities.tells_when_asked:
            return  # Such an editor shows every file as a buffer, and follows the disk by itself.
        if editor.capabilities.saves_edits and await asyncio.to_thread(_is_on_disk, path, text):
            await editor.reload([path])
    edited = keep_line_ends(copy.text, text)
    for _ in range(_ATTEMPTS):
        await editor.sync()
        buffer = editor.buffer(path)
        if buffer is None:
            return
        if editor.capabilities.saves_edits and not (buffer.unsaved or same_lines(buffer.text, copy.text)):
            return  # It has reloaded the file, perhaps as a formatter left it.
        merged = await asyncio.to_thread(merge, copy.text, edited, buffer.text, adjacent_conflicts=False)
        if merged.text == buffer.text or await editor.apply(buffer, merged.text):
            await editor.sync()
            return
        await editor.await_pause(path)
    raise ToolError("The file kept changing in it.")


def _is_on_disk(path: Path, text: str) -> bool:
    with contextlib.suppress(OSError, ToolError):
        data = disk.read_file(path)
        return data is not None and same_lines(decode(data)[0], text)
    return False
