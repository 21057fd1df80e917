"""Takes one file's changes back, in its buffer and on the disk."""

import asyncio
import os
import stat
from collections.abc import Callable, Sequence
from dataclasses import replace

from tenon.core.errors import ToolError
from tenon.task.undo.steps import Conflict, UndoStep, out_of_content, out_of_text
from tenon.workspace import disk
from tenon.workspace.checkpoints.changes import FileChange, FileContent, FileVersion
from tenon.workspace.checkpoints.concurrent_writes import note_buffer_edit, note_writes
from tenon.workspace.files import BinaryFileError
from tenon.workspace.workspace import Workspace

_ATTEMPTS = 15  # against a user who keeps typing


class RetryableError(ToolError):
    """By something that passes, so that another try may well succeed."""


class FileReversal:
    def __init__(
        self, workspace: Workspace, name: str, announce: Callable[[FileChange, bool], None], *, redoing: bool
    ) -> None:
        """`announce` hears of each write before it is made, and whether it leaves nothing to take back."""
        self.done: list[FileChange] = []
        self.clashes: dict[FileChange, Conflict] = {}
        self.out_of_reach: list[FileChange] = []  # they live only in another editor's buffer
        self._workspace = workspace
        self._name = name
        self._path = workspace.root / name
        self._announce = announce
        self._redoing = redoing

    async def run(self, changes: Sequence[FileChange]) -> None:
        """Newest first."""
        workspace, path = self._workspace, self._path
        if os.path.realpath(path.parent) != os.path.normpath(path.parent):
            raise ToolError("its folder is now a link, so it was left alone.")
        store = workspace.store
        steps = [UndoStep(one, await store.get(one.before), await store.get(one.after)) for one in changes]
        on_disk = [step for step in steps if self._is_on_disk(step.change)]
        await workspace.editor.load(path)
        in_buffer = workspace.editor.buffer(path) is not None and await self._in_buffer(steps)
        if in_buffer and self.done and not self.done[-1].unsaved:  # The editor has saved it.
            await self._on_disk(steps, text_too=False)
        elif in_buffer:
            clashes = dict(self.clashes)
            await self._on_disk(on_disk)
            # A file that the user has just saved holds the undo already, and so fits none of its steps.
            is_saved = (
                len(self.done) == 1 and self.done[0].unsaved and self.done[0].disk_time != disk.time_of(path)
            )
            beneath = {one: clash for one, clash in self.clashes.items() if not (one.unsaved or is_saved)}
            self.clashes = clashes or beneath
        else:
            untouched = await self._on_disk(on_disk)
            if not workspace.editor.capabilities.buffers:
                elsewhere = (step for step in steps if step in untouched or step not in on_disk)
                self.out_of_reach = [
                    step.change
                    for step in elsewhere
                    if step.change.unsaved and step.change not in self.clashes
                ]

    def _is_on_disk(self, change: FileChange) -> bool:
        """A change to a buffer gets there only by a save. A redo leaves that to the user, as an edit does."""
        if not change.unsaved:
            return True
        if self._redoing and self._workspace.editor.buffer(self._path):
            return False
        return change.disk_time != disk.time_of(self._path)

    async def _in_buffer(self, steps: list[UndoStep]) -> bool:
        """False if the text is not a buffer's, and so the disk's matter alone."""
        workspace, path = self._workspace, self._path
        files = workspace.files
        for attempt in range(_ATTEMPTS):
            if attempt:
                await workspace.editor.await_pause(path)
                await workspace.editor.sync()
            try:
                snapshot = await files.read(path)
            except BinaryFileError:
                return False
            if snapshot.buffer is None or (steps[-1].before is None and not snapshot.buffer.unsaved):
                return False
            if steps[-1].before is None:
                raise ToolError("it has unsaved changes, so it was not deleted.")
            text, self.clashes = snapshot.buffer.text, {}
            for step in steps:
                if not step.change.beneath_buffer:
                    text, clash = await asyncio.to_thread(out_of_text, text, step)
                    self.clashes |= {step.change: clash} if clash else {}
            if text == snapshot.buffer.text:
                return True
            old, new = [
                await workspace.store.put(FileContent(files.encode(snapshot, one), workspace.mode(path)))
                for one in (snapshot.buffer.text, text)
            ]
            change = FileChange(self._name, old, new, unsaved=True, disk_time=disk.time_of(path))
            self._announce(change, False)
            note_buffer_edit(path, new)
            if await files.write(snapshot, text):
                self.done.append(
                    change if workspace.note_edit(path) else replace(change, unsaved=False, disk_time=0)
                )
                return True
        raise RetryableError("it kept changing in the editor.", advice="Try again.")

    async def _on_disk(self, steps: list[UndoStep], *, text_too: bool = True) -> list[UndoStep]:
        """Gives the steps of which the file held nothing."""
        workspace, path = self._workspace, self._path
        if not steps or (path.is_dir() and not path.is_symlink() and steps[-1].before is None):
            return steps
        if path.is_dir() and not path.is_symlink():
            raise ToolError("it is now a folder, so it was left alone.")
        for _ in range(_ATTEMPTS):
            wanted = current = await workspace.on_disk(path)
            untouched, clashes = [], dict[FileChange, Conflict]()
            for step in steps:
                earlier, clash = await asyncio.to_thread(out_of_content, wanted, step, text_too=text_too)
                untouched += [step] if earlier == wanted else []
                clashes |= {step.change: clash} if clash and text_too else {}
                wanted = earlier
            if wanted == current or await self._put(
                current, wanted, steps, settles=not (clashes or self.clashes)
            ):
                self.clashes |= clashes
                if wanted is None:
                    disk.remove_empty_folders(path, steps[-1].change.made_folders)
                return untouched
        raise RetryableError("it kept changing on the disk.", advice="Try again.")

    async def _put(
        self, current: FileContent | None, wanted: FileContent | None, steps: list[UndoStep], *, settles: bool
    ) -> bool:
        workspace, path = self._workspace, self._path

        async def version(
            content: FileContent | None, known: FileContent | None, stored: FileVersion | None
        ) -> FileVersion | None:
            return stored if content == known else await workspace.store.put(content)

        buffer = workspace.editor.buffer(path)
        beneath = bool(buffer and buffer.unsaved)
        change = FileChange(
            self._name,
            await version(current, steps[0].after, steps[0].change.after),
            await version(wanted, steps[-1].before, steps[-1].change.before),
            made_folders=disk.missing_folders(path),
            beneath_buffer=beneath,
        )
        self._announce(change, settles)
        await note_writes(workspace.store, [(path, change.after)])
        if current and (wanted is None or current.is_link):
            await workspace.delete(path, current.data)
            current = None
        if wanted and wanted.is_link:
            disk.make_link(path, wanted.data)
        elif wanted:
            old, mode = current.data if current else None, stat.S_IMODE(wanted.mode)
            if current and current.mode != wanted.mode:
                # It must be writable for new bytes, whichever of the two modes is read-only.
                path.chmod(mode if old == wanted.data else mode | stat.S_IWUSR)
            # An editor that saw a newer file under unsaved text would interrupt its user with a question.
            if old != wanted.data and not await asyncio.to_thread(
                disk.replace_file, path, old, wanted.data, mode, keep_time=beneath
            ):
                return False
            if not beneath:
                await workspace.editor.reload([path])
        self.done.append(change)
        return True
