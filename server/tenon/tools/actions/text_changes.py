"""Takes a change to one file's text from its preview, through the user's answer, to the file."""

import asyncio
import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Self

from tenon.core.approvals import ApprovalAnswer, ProposedFile, ProposedText
from tenon.core.results import ChangeResult, ToolOutcome
from tenon.task.edit_checkpoints import checkpointed
from tenon.task.task import Task
from tenon.text.diffs import apply_to_text, keep_line_ends, tally, unified_diff
from tenon.text.display import shorten
from tenon.text.merge import merge
from tenon.tools.actions.previews import EditPreview, preview_of
from tenon.tools.declaration import ToolContext
from tenon.tools.proposals import TextChange
from tenon.workspace import disk
from tenon.workspace.callers import SourceChange
from tenon.workspace.checkpoints.changes import FileChange, FileContent, FileVersion
from tenon.workspace.files import Snapshot
from tenon.workspace.readers.syntax import new_syntax_error


class OutdatedSnapshot(Exception):
    """Nothing was written, because the file changed after it had been read or the editor refused."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot


class PreparedTextChange:
    def __init__(self, preview: EditPreview, task: Task, context: ToolContext) -> None:
        self.path = preview.change.path
        self.name = context.files.label(self.path)
        self.made: list[FileChange] = []
        self._preview = preview
        self._task = task
        self._context = context
        self._known = preview.change  # what the model will know of the file
        self._is_rejected = False
        self._has_rejections = False
        self._difference = ""  # for the model: how the user's answer departs from its proposal
        self._verdict = ""  # the same for the user, in a few words

    @classmethod
    async def prepare(
        cls, change: TextChange, task: Task, context: ToolContext, hunk_ids: Iterator[int]
    ) -> Self:
        return cls(await preview_of(context, change, hunk_ids), task, context)

    @property
    def diff(self) -> str:
        return self._preview.diff

    @property
    def creates_file(self) -> bool:
        return self._preview.snapshot.text is None

    def proposed_file(self) -> ProposedFile:
        uri = self._context.files.editor.uri(self.path)
        return ProposedFile(self.name, uri, self._preview.proposed_hunks)

    def proposed_text(self) -> ProposedText:
        uri = self._context.files.editor.uri(self.path)
        return ProposedText(self.name, uri, self._preview.snapshot.text, self._preview.text)

    async def take_answer(self, answer: ApprovalAnswer) -> bool:
        """Narrow the change to what the user accepted, and return whether any of it is to be made."""
        await asyncio.to_thread(self._take_answer, answer)
        return not self._is_rejected

    async def check(self) -> None:
        """Merge the change with the file as it is now, and raise `ToolError` if they conflict."""
        self._preview = await preview_of(
            self._context, self._preview.change, itertools.count(), self._preview
        )

    async def write(self) -> None:
        if self.diff and not await self._write_with_checkpoint():
            raise OutdatedSnapshot(self._preview.snapshot)

    def note_seen(self) -> None:
        self._context.seen.wrote(self.path, self._known.text, whole=self._known.whole)

    async def source_changes(self) -> list[SourceChange]:
        old = self._preview.snapshot.text
        return [] if old == self._preview.text else [SourceChange(self.path, old, self._preview.text)]

    async def result(self, room: int) -> ChangeResult:
        """Report what was done. `room` is the most characters for the diff of the user's answer."""
        outcome = await asyncio.to_thread(self._outcome, shorten(self._difference, room))
        return ChangeResult(outcome, changed_file=bool(outcome.diff), has_rejections=self._has_rejections)

    def _take_answer(self, answer: ApprovalAnswer) -> None:
        preview = self._preview
        current = preview.snapshot.text
        own_version = next((own.text for own in answer.changed if own.path == self.name), None)
        if own_version is not None:
            text = keep_line_ends(preview.text, own_version)
            if text == preview.text:
                return
            self._verdict = "with your changes"
            self._difference = "The user changed your edit before it was applied, in this way:\n"
            self._difference += unified_diff(self.name, preview.text, text, 1)
        else:
            kept = [hunk for hunk_id, hunk in preview.hunks.items() if answer.accepts(hunk_id)]
            if len(kept) == len(preview.hunks):
                return
            text = apply_to_text(current or "", kept)
            self._has_rejections = True
            self._is_rejected = not kept
            self._verdict = "partly accepted" if kept else "rejected"
            self._difference = "The user accepted only part of the edit. "
            self._difference += "This part was rejected and not applied:\n"
            self._difference += unified_diff(self.name, text, preview.text, 1)

        # The model's view gets the user's answer, but not the typing that was merged into the preview.
        known = merge(preview.text, text, preview.change.text, adjacent_conflicts=False)
        self._known = replace(preview.change, text=known.text)
        # Without a diff, `check` works the preview out again.
        self._preview = replace(preview, change=replace(preview.change, base=current, text=text), diff="")

    async def _write_with_checkpoint(self) -> bool:
        """Return False, with nothing changed, if the file is no longer as the preview found it."""
        workspace = self._task.workspace
        files = workspace.files
        snapshot = self._preview.snapshot
        text = self._preview.text
        in_buffer = bool(snapshot.buffer)
        mode = workspace.mode(self.path)

        store = workspace.store
        before: FileVersion | None
        if snapshot.buffer:
            before = await store.put_text(files.encode_in_pieces(snapshot, snapshot.buffer.text), mode)
        else:
            before = None if snapshot.data is None else await store.put(FileContent(snapshot.data, mode))
        after = await store.put_text(files.encode_in_pieces(snapshot, text), mode)
        change = FileChange(
            self.name,
            before,
            after,
            made_folders=disk.missing_folders(self.path),
            unsaved=in_buffer,
            disk_time=disk.time_of(self.path) if in_buffer else 0,
        )
        async with checkpointed(self._task, change) as made:
            if await files.write(snapshot, text):
                is_unsaved = in_buffer and workspace.note_edit(self.path)
                made.append(change if is_unsaved else replace(change, unsaved=False, disk_time=0))
        self.made = made
        return bool(made)

    def _outcome(self, difference: str) -> ToolOutcome:
        if self._is_rejected:
            text = f"{self.name} was not changed. {difference}"
            return ToolOutcome(text, self._verdict, is_error=True, not_model_error=True)
        if not self.diff and not difference:
            return ToolOutcome(f"{self.name} already holds this text.", "no change")

        verb = "Created" if self.creates_file else "Edited"
        lines = [f"{verb} {self.name} ({tally(self.diff)})."]
        summary = [tally(self.diff), self._verdict]
        syntax_error = new_syntax_error(self.path, self._preview.snapshot.text, self._preview.text)
        if syntax_error:
            lines.append(f"Syntax error: {self.name} does not parse now ({syntax_error}).")
            summary.append("with a syntax error")
        if difference:
            lines.append(difference)
        return ToolOutcome("\n".join(lines), ", ".join(filter(None, summary)), diff=self.diff)
