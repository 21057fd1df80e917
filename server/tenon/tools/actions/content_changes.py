"""The changes of an edit that replace whole files on the disk: binary files, links, modes and encodings.

Neighbouring ones are prepared as one, so that they share a checkpoint and wait for the disk together.
"""

import asyncio
from collections.abc import Sequence
from functools import cached_property
from typing import Self

from tenon.core.approvals import ApprovalAnswer
from tenon.core.errors import ToolError
from tenon.core.results import ChangeResult, ToolOutcome
from tenon.task.edit_checkpoints import checkpointed
from tenon.task.task import Task
from tenon.text.display import one_line
from tenon.tools.proposals import ContentChange
from tenon.workspace import disk
from tenon.workspace.checkpoints.changes import FileChange, data_of
from tenon.workspace.checkpoints.patch import describe_change
from tenon.workspace.contents import content_at, replace_content

_WRITERS = 4  # threads; flushes that overlap are much quicker than one after another


class PreparedContentChanges:
    def __init__(self, changes: Sequence[ContentChange], task: Task) -> None:
        self._names = [task.workspace.files.label(change.path) for change in changes]
        self.name = ", ".join(self._names)
        self.title = one_line(f"Change {self.name}", 2000)
        self.made: list[FileChange] = []
        self._changes = changes
        self._task = task

    @classmethod
    async def prepare(cls, changes: Sequence[ContentChange], task: Task) -> Self:
        prepared = cls(changes, task)
        await prepared.check()
        return prepared

    @cached_property
    def diff(self) -> str:
        named = zip(self._names, self._changes, strict=True)
        return "".join(describe_change(name, change.before, change.after) for name, change in named)

    async def take_answer(self, answer: ApprovalAnswer) -> bool:
        return True  # These changes have no hunk that could be rejected.

    async def check(self) -> None:
        """Raise `ToolError` if a file is no longer as its change expects, or has unsaved text."""
        workspace = self._task.workspace
        await workspace.editor.sync_files([change.path for change in self._changes])
        for change in self._changes:
            if data_of(change.before) != data_of(change.after):
                workspace.require_saved(change.path, "replaced")
        await asyncio.to_thread(self._check_disk)

    async def write(self) -> None:
        planned = await self._plan()
        # Deletions come first, since a file may take the place of a folder, or the other way round.
        deletions = [change for change in planned if change.after is None]
        others = [change for change in planned if change.after]
        async with checkpointed(self._task, *(planned[change] for change in deletions + others)) as made:
            try:
                await self._write_together(deletions, planned)
                await self._write_together(others, planned)
            finally:
                made += self.made
        await self._task.workspace.editor.reload([change.path for change in self._changes])

    def note_seen(self) -> None:
        """Leave the model's view as it is, so that it hears of these changes as of anyone else's."""

    async def result(self, room: int) -> ChangeResult:
        return ChangeResult(ToolOutcome(f"Changed {one_line(self.name, room)}."), changed_file=True)

    def _check_disk(self) -> None:
        for change in self._changes:
            if content_at(change.path) != change.before:
                raise self._changed_meanwhile(change)

    async def _plan(self) -> dict[ContentChange, FileChange]:
        """Store both versions of every file, and return each change as the log keeps it."""
        store = self._task.workspace.store
        befores = await store.put_all([change.before for change in self._changes])
        afters = await store.put_all([change.after for change in self._changes])
        planned = {}
        for change, name, before, after in zip(self._changes, self._names, befores, afters, strict=True):
            made_folders = 0 if before else disk.missing_folders(change.path)
            planned[change] = FileChange(name, before, after, made_folders=made_folders)
        return planned

    async def _write_together(
        self, changes: Sequence[ContentChange], planned: dict[ContentChange, FileChange]
    ) -> None:
        def write_share(share: Sequence[ContentChange]) -> None:
            for change in share:
                self._write_one(change)
                self.made.append(planned[change])

        shares = [changes[start::_WRITERS] for start in range(min(_WRITERS, len(changes)))]
        writers = [asyncio.to_thread(write_share, share) for share in shares]
        # Every writer must have ended before a failure is rolled back.
        for failure in await asyncio.gather(*writers, return_exceptions=True):
            if failure:
                raise failure

    def _write_one(self, change: ContentChange) -> None:
        try:
            was_replaced = replace_content(change.path, change.before, change.after)
        except OSError as error:
            name = self._task.workspace.files.label(change.path)
            raise ToolError(f"Cannot write {name}: {error.strerror}.") from None
        if not was_replaced:
            raise self._changed_meanwhile(change)

    def _changed_meanwhile(self, change: ContentChange) -> ToolError:
        name = self._task.workspace.files.label(change.path)
        return ToolError(f"{name} was not replaced: it changed meanwhile.", advice="Try again.")
