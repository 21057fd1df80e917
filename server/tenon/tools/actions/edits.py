"""Prepares and applies an `Edit`. Every change that a tool makes to files takes this path.

A change of text is merged with the file once to be shown, and again when it is applied, since the user may
have typed meanwhile.
"""

import asyncio
import itertools
import time
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from tenon.core.approvals import ApprovalAnswer
from tenon.core.cancellation import uninterrupted
from tenon.core.editor import UnconfirmedEditError
from tenon.core.errors import ToolError
from tenon.core.events import Notice
from tenon.core.results import ChangeResult, ToolOutcome
from tenon.policy.action import Action
from tenon.task.new_diagnostics import NewDiagnostics
from tenon.task.task import Task
from tenon.task.undo.rollback import roll_back
from tenon.text.display import count, one_line
from tenon.tools.actions.content_changes import PreparedContentChanges
from tenon.tools.actions.moves import PreparedDeletion, PreparedMove
from tenon.tools.actions.text_changes import OutdatedSnapshot, PreparedTextChange
from tenon.tools.declaration import ToolContext
from tenon.tools.proposals import Change, ContentChange, Edit, FileDeletion, FileMove, TextChange
from tenon.workspace.callers import SourceChange

_MOST_REFUSALS = 8  # by an editor in which nothing changed
_PATIENCE = 600  # seconds, for a file that keeps changing

PreparedChange = PreparedTextChange | PreparedMove | PreparedDeletion | PreparedContentChanges


@dataclass(frozen=True)
class PreparedEdit:
    edit: Edit
    changes: Sequence[PreparedChange]
    task: Task
    context: ToolContext
    diagnostics: NewDiagnostics | None  # None if no model waits for them

    def action(self) -> Action:
        """Describe the edit for the gate, and for the user if they are asked."""
        texts = [change for change in self._text_changes() if change.diff]
        others = [change for change in self.changes if not isinstance(change, PreparedTextChange)]
        if not texts and not others:
            return Action("read", f"Read {_names(self.changes)}", self.edit.paths)

        titles = [change.title for change in others]
        if texts:
            verb = "Create" if all(change.creates_file for change in texts) else "Edit"
            titles.insert(0, f"{verb} {_names(texts)}")
        deletions = [change for change in others if isinstance(change, PreparedDeletion)]
        return Action(
            "edit",
            "; ".join(titles),
            self.edit.paths,
            diff="".join(change.diff for change in self.changes),
            files=tuple(change.proposed_file() for change in texts),
            texts=tuple(change.proposed_text() for change in texts),
            deleted=tuple(change.proposed_file for change in deletions if change.proposed_file),
        )

    async def perform(self, answer: ApprovalAnswer) -> ToolOutcome:
        return combine_results(await self.apply(answer), self.edit.note)

    async def apply(self, answer: ApprovalAnswer) -> list[ChangeResult]:
        """Make the changes that the user accepted, and return a result for each change of the edit."""
        accepted = [change for change in self.changes if await change.take_answer(answer)]
        if self.diagnostics and self.context.files.language_servers.available:
            await self.diagnostics.before_edit(await self._source_changes(accepted))
        await self._write_all_or_none(accepted)

        room = self.context.budget // 2 // len(self.changes)
        return [await change.result(room) for change in self.changes]

    async def _write_all_or_none(self, accepted: Sequence[PreparedChange]) -> None:
        """Make the changes. If one fails, or the wait for it is cancelled, take back those that were made."""
        waiting = deque(accepted)
        try:
            await self._write_patiently(waiting)
        except (Exception, asyncio.CancelledError) as error:
            made = [written for change in accepted for written in change.made]
            if not (waiting and made):
                raise
            if isinstance(error, UnconfirmedEditError):
                # The editor does not answer, so it could not take anything back either.
                left = made
            else:
                left = await uninterrupted(roll_back(self.task, made))
            if not isinstance(error, ToolError):
                raise
            outcome = "The edit's other changes were taken back."
            if left:
                names = one_line(", ".join(dict.fromkeys(change.path for change in left)), 1000)
                outcome = f"The edit's changes to {names} could not be taken back."
            raise ToolError(f"{error.reason} {outcome}", advice=error.advice) from None
        finally:
            if not waiting:
                for change in accepted:
                    change.note_seen()

    async def _write_patiently(self, waiting: deque[PreparedChange]) -> None:
        """Retry while the user's typing overtakes a write. This can be cancelled only between attempts."""
        files = self.context.files
        deadline = time.monotonic() + _PATIENCE
        refusals = 0
        last_snapshot = None
        for attempt in itertools.count(1):
            try:
                async with self.task.workspace.writing.holding(self.edit.paths):
                    await uninterrupted(self._write(waiting))
                return
            except OutdatedSnapshot as outdated:
                snapshot = outdated.snapshot

            # If the file is as it was at the last attempt, typing was not the cause.
            refusals = refusals + 1 if snapshot == last_snapshot else 1
            last_snapshot = snapshot
            name = files.label(snapshot.path)
            if refusals == _MOST_REFUSALS or time.monotonic() > deadline:
                reason = f"This edit failed: {name} kept changing, or the editor refused."
                raise ToolError(reason, advice="Try again.")
            # The text has changed under three attempts, so the user is typing and should know of the wait.
            if attempt == 3 and refusals == 1 and snapshot.buffer:
                text = f"The edit to {one_line(name)} waits for a pause in your typing."
                self.task.emit(Notice(text, "info"))
            await files.editor.await_pause(snapshot.path)

    async def _write(self, waiting: deque[PreparedChange]) -> None:
        """Make the changes, and take each out of `waiting` once it is made."""
        # A conflict in any file stops all of them.
        for change in waiting:
            await change.check()
        while waiting:
            await waiting[0].write()
            waiting.popleft()

    async def _source_changes(self, accepted: Sequence[PreparedChange]) -> list[SourceChange]:
        changes = []
        for change in accepted:
            if not isinstance(change, PreparedContentChanges):
                changes += await change.source_changes()
        return changes

    def _text_changes(self) -> list[PreparedTextChange]:
        return [change for change in self.changes if isinstance(change, PreparedTextChange)]


async def prepare_edit(
    edit: Edit, task: Task, context: ToolContext, diagnostics: NewDiagnostics | None
) -> PreparedEdit:
    """Work out what the edit would do, and raise `ToolError` if it cannot be done. Nothing changes yet."""
    hunk_ids = itertools.count(1)
    changes: list[PreparedChange] = []
    for _, neighbours in itertools.groupby(edit.changes, type):
        group = list(neighbours)
        contents = [change for change in group if isinstance(change, ContentChange)]
        if contents:
            changes.append(await PreparedContentChanges.prepare(contents, task))
        else:
            changes += [await prepare_change(change, task, context, hunk_ids) for change in group]
    return PreparedEdit(edit, changes, task, context, diagnostics)


async def prepare_change(
    change: Change, task: Task, context: ToolContext, hunk_ids: Iterator[int]
) -> PreparedChange:
    match change:
        case TextChange():
            return await PreparedTextChange.prepare(change, task, context, hunk_ids)
        case FileMove():
            return await PreparedMove.prepare(change, task)
        case FileDeletion():
            return await PreparedDeletion.prepare(change, task, hunk_ids)
        case ContentChange():
            return await PreparedContentChanges.prepare([change], task)


def combine_results(results: Sequence[ChangeResult], note: str) -> ToolOutcome:
    """Make one call's result from those of its changes."""
    outcomes = [result.outcome for result in results]
    lines = [outcome.text for outcome in outcomes]
    text = "\n".join(filter(None, [*lines, note]))
    if len(outcomes) == 1:
        return replace(outcomes[0], text=text)

    summary = count(sum(result.changed_file for result in results), "file")
    if any(result.has_rejections for result in results):
        summary += ", partly accepted"
    return ToolOutcome(text, summary, diff="".join(outcome.diff for outcome in outcomes))


def _names(changes: Sequence[PreparedChange]) -> str:
    return ", ".join(one_line(change.name, 1000) for change in changes)
