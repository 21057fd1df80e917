"""Takes one file's changes back, in its buffer and on the disk."""

import asyncio
import os
import stat
from collections.abc import Callable, Sequence
from dataclasses import replace

from tenon.core.errors import ToolError
from tenon.task.undo.steps import Conflict, UndoStep, revert_content, revert_text
from tenon.workspace import disk
from tenon.workspace.checkpoints.changes import FileChange, FileContent, data_of
from tenon.workspace.checkpoints.concurrent_writes import (
    note_buffer_edit,
    note_for_later_commands,
    note_writes,
)
from tenon.workspace.checkpoints.journals import open_journals
from tenon.workspace.files import BinaryFileError
from tenon.workspace.workspace import Workspace

_ATTEMPTS = 15  # against a user who keeps typing


class RetryableError(ToolError):
    """Something passing was in the way, so another try may well succeed."""


class FileReversal:
    def __init__(
        self, workspace: Workspace, name: str, announce: Callable[[FileChange, bool], None], *, redoing: bool
    ) -> None:
        """`announce` hears of each write before it is made, and whether it leaves nothing to take back."""
        self.done: list[FileChange] = []  # the writes that were made
        self.conflicts: dict[FileChange, Conflict] = {}
        self.out_of_reach: list[FileChange] = []  # changes that live only in another editor's buffer
        self._workspace = workspace
        self._name = name
        self._path = workspace.root / name
        self._announce = announce
        self._redoing = redoing

    async def run(self, changes: Sequence[FileChange]) -> None:
        """Take back the changes, which are given newest first."""
        workspace = self._workspace
        path = self._path
        if os.path.realpath(path.parent) != os.path.normpath(path.parent):
            raise ToolError("its folder is now a link, so it was left alone.")
        steps = [await self._load_step(change) for change in changes]
        disk_steps = [step for step in steps if self._is_on_disk(step.change)]
        await workspace.editor.load(path)
        workspace.editor.require_one_text(path)
        if workspace.editor.buffer(path) is not None and await self._revert_in_buffer(steps):
            await self._revert_beneath_buffer(steps, disk_steps)
            return
        absent_steps = await self._revert_on_disk(disk_steps)
        if workspace.editor.capabilities.buffers:
            return
        for step in steps:
            is_missing_on_disk = step in absent_steps or step not in disk_steps
            if is_missing_on_disk and step.change.unsaved and step.change not in self.conflicts:
                self.out_of_reach.append(step.change)

    async def _load_step(self, change: FileChange) -> UndoStep:
        store = self._workspace.store
        return UndoStep(change, await store.get(change.before), await store.get(change.after))

    def _is_on_disk(self, change: FileChange) -> bool:
        """Tell whether the change may be on the disk, which a buffer's change reaches only by a save."""
        if not change.unsaved:
            return True
        if self._redoing and self._workspace.editor.buffer(self._path):
            return False  # A redo leaves saving to the user, as an edit does.
        return change.disk_time != disk.time_of(self._path)

    async def _revert_in_buffer(self, steps: list[UndoStep]) -> bool:
        """Take the steps out of the buffer. Return False if they are a matter for the disk alone."""
        workspace = self._workspace
        path = self._path
        files = workspace.files
        deletes_file = steps[-1].before is None
        for attempt in range(_ATTEMPTS):
            if attempt:
                await workspace.editor.await_pause(path)
                await workspace.editor.sync_files([path])
            try:
                snapshot = await files.read(path)
            except BinaryFileError:
                return False
            buffer = snapshot.buffer
            if buffer is None or (deletes_file and not buffer.unsaved):
                return False
            if deletes_file:
                raise ToolError("it has unsaved changes, so it was not deleted. Save it first, or drop them.")
            text = await self._reverted_text(buffer.text, steps)
            if text == buffer.text:
                return True
            mode = workspace.mode(path)
            old = await workspace.store.put_text(files.encode_in_pieces(snapshot, buffer.text), mode)
            new = await workspace.store.put_text(files.encode_in_pieces(snapshot, text), mode)
            change = FileChange(self._name, old, new, unsaved=True, disk_time=disk.time_of(path))
            self._announce(change, False)
            note_buffer_edit(path, new)
            if await files.write(snapshot, text):
                is_unsaved = workspace.note_edit(path)
                never_saved = not any(self._is_on_disk(step.change) for step in steps)
                if is_unsaved and never_saved and not (self._redoing or self.conflicts):
                    workspace.forget_edits(path, len(steps) + 1)  # The undo has cancelled them out.
                self.done.append(change if is_unsaved else replace(change, unsaved=False, disk_time=0))
                return True
        raise RetryableError("it kept changing in the editor.", advice="Try again.")

    async def _reverted_text(self, text: str, steps: list[UndoStep]) -> str:
        """Return a buffer's text without the steps. Its conflicts replace those of an earlier attempt."""
        self.conflicts = {}
        for step in steps:
            if step.change.beneath_buffer:
                continue
            text, conflict = await asyncio.to_thread(revert_text, text, step)
            if conflict:
                self.conflicts[step.change] = conflict
        return text

    async def _revert_beneath_buffer(self, steps: list[UndoStep], disk_steps: list[UndoStep]) -> None:
        """Take the steps out of the file, once they are out of its buffer."""
        editor_saved_it = self.done and not self.done[-1].unsaved
        if editor_saved_it:
            await self._revert_on_disk(steps, text_too=False)
            return
        buffer_conflicts = dict(self.conflicts)
        await self._revert_on_disk(disk_steps)
        # A file that the user has just saved holds the undo already, and so fits none of its steps.
        user_saved_it = (
            len(self.done) == 1
            and self.done[0].unsaved
            and self.done[0].disk_time != disk.time_of(self._path)
        )
        if buffer_conflicts or user_saved_it:
            self.conflicts = buffer_conflicts
        else:
            self.conflicts = {
                change: conflict for change, conflict in self.conflicts.items() if not change.unsaved
            }

    async def _revert_on_disk(self, steps: list[UndoStep], *, text_too: bool = True) -> list[UndoStep]:
        """Take the steps out of the file, and return those of which it held nothing."""
        path = self._path
        if not steps:
            return []
        if path.is_dir() and not path.is_symlink():
            if steps[-1].before is None:
                return steps
            raise ToolError("it is now a folder, so it was left alone.")
        for _ in range(_ATTEMPTS):
            current = await self._workspace.on_disk(path)
            wanted = current
            absent_steps = []
            conflicts: dict[FileChange, Conflict] = {}
            for step in steps:
                earlier, conflict = await asyncio.to_thread(revert_content, wanted, step, text_too=text_too)
                if earlier == wanted:
                    absent_steps.append(step)
                if conflict and text_too:
                    conflicts[step.change] = conflict
                wanted = earlier
            settles = not (conflicts or self.conflicts)
            if wanted == current or await self._write(current, wanted, steps, settles=settles):
                self.conflicts |= conflicts
                if wanted is None:
                    disk.remove_empty_folders(path, steps[-1].change.made_folders)
                return absent_steps
        raise RetryableError("it kept changing on the disk.", advice="Try again.")

    async def _write(
        self, current: FileContent | None, wanted: FileContent | None, steps: list[UndoStep], *, settles: bool
    ) -> bool:
        """Replace the file's content. Return False if someone has changed it meanwhile."""
        workspace = self._workspace
        path = self._path
        newest = steps[0]
        oldest = steps[-1]
        buffer = workspace.editor.buffer(path)
        beneath_buffer = bool(buffer and buffer.unsaved)
        # As a rule the store has both versions already.
        before = newest.change.after if current == newest.after else await workspace.store.put(current)
        after = oldest.change.before if wanted == oldest.before else await workspace.store.put(wanted)
        change = FileChange(
            self._name, before, after, made_folders=disk.missing_folders(path), beneath_buffer=beneath_buffer
        )
        self._announce(change, settles)
        earlier_journals = open_journals(late=True)
        await note_writes(workspace.store, [(path, change.after)])
        if current and (wanted is None or current.is_link):
            await workspace.delete(path, current.data)
            current = None
        if wanted and wanted.is_link:
            disk.make_link(path, wanted.data)
        elif wanted:
            old_data = data_of(current)
            has_new_data = old_data != wanted.data
            mode = stat.S_IMODE(wanted.mode)
            if current and current.mode != wanted.mode:
                # It must be writable for new bytes, whichever of the two modes is read-only.
                path.chmod(mode | stat.S_IWUSR if has_new_data else mode)
            if has_new_data:
                # An editor that saw a newer file under unsaved text would interrupt its user with a question.
                was_replaced = await asyncio.to_thread(
                    disk.replace_file, path, old_data, wanted.data, mode, keep_time=beneath_buffer
                )
                if not was_replaced:
                    return False
            if not beneath_buffer:
                await workspace.editor.reload([path])
        self.done.append(change)
        await note_for_later_commands(workspace.store, [(path, change.after)], earlier_journals)
        return True
