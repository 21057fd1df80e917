"""The review of a task's result: which hunks stand, where they are now, and the user's verdicts on them."""

import asyncio
import itertools
import secrets
from collections import defaultdict
from dataclasses import dataclass, replace

from tenon.core.editor import Buffer
from tenon.core.errors import ToolError, UsageError
from tenon.core.reviews import FileKind, Review, ReviewFile, ReviewHunk, Verdict, VerdictRequest
from tenon.policy.review.result_file import FileSteps, ResultFile, ResultHunk, steps_by_file
from tenon.policy.review.reverts import Revert, put_back, revert
from tenon.task.records import HunkJudged
from tenon.task.task import Task
from tenon.text.display import count, one_line
from tenon.text.line_map import LineMap
from tenon.workspace import disk


@dataclass(frozen=True)
class _RevertedHunk:
    hunk: ResultHunk
    revert: Revert
    text: str  # of the file, just after the revert


@dataclass
class _Entry:
    """A file of the review, as it was last read."""

    file: ResultFile
    buffer: Buffer | None
    stamp: object  # of the file on the disk
    reverted: list[ResultHunk]  # where they are now

    @property
    def hunks(self) -> list[ResultHunk]:
        hunks = [*self.file.hunks, *self.reverted]
        order = ("move", "mode", "content", "lines")
        return sorted(hunks, key=lambda hunk: (order.index(hunk.kind), hunk.shown.line))


class ResultReview:
    """The hunks are worked out from the ledger and the files. Call one of its async methods at a time."""

    def __init__(self, task: Task) -> None:
        self.id = f"r{secrets.token_hex(4)}"
        self.task = task
        self.comments: dict[int, str] = {}  # by hunk id
        self._entries: dict[object, _Entry] = {}  # by the file's id
        self._reverted: dict[object, dict[str, _RevertedHunk]] = defaultdict(dict)  # by file id, and key
        # No id is used twice, so a verdict that was meant for a hunk that has changed fits no other.
        self._ids: dict[str, int] = defaultdict(itertools.count(1).__next__)

    def state(self, *, running: bool) -> Review:
        numbers = itertools.count(1)
        files = []
        for entry in self._listed():
            file = entry.file
            hunks = tuple(self._shown(entry, hunk, next(numbers)) for hunk in entry.hunks)
            workspace = self.task.workspace
            uri = workspace.editor.uri(workspace.root / file.name)
            version = entry.buffer.version if entry.buffer else None
            files.append(ReviewFile(file.label, uri, _kind_of(entry), False, file.diff, version, hunks))
        header = self.task.state.header
        title = header.title if header else ""
        return Review(self.id, self.task.id, title, (), "", "waiting", tuple(files), "result", running)

    async def refresh(self) -> None:
        """Read again each file whose changes, buffer or bytes are not what they were."""
        files = {steps.id: steps for steps in steps_by_file(self.task)}
        self._entries = {file_id: entry for file_id, entry in self._entries.items() if file_id in files}
        stale = [steps for steps in files.values() if not self._is_current(steps)]
        remaining = iter(stale)
        changes = [[step.revised for step in steps.steps] for steps in stale]
        async for _ in self.task.workspace.store.reading_ahead(changes):
            await self._read(next(remaining))

    async def until_typed(self) -> None:
        """Return once a buffer of the review has been opened, changed, saved or closed."""
        workspace = self.task.workspace

        def has_changed(entry: _Entry) -> bool:
            return workspace.editor.buffer(workspace.root / entry.file.name) != entry.buffer

        await workspace.editor.wait_until(lambda: any(map(has_changed, self._entries.values())))

    def find(self, hunk_id: int) -> tuple[str, ReviewHunk]:
        """Return a hunk with the name of its file."""
        entry, hunk = self._find(hunk_id)
        return entry.file.label, self._shown(entry, hunk, 0)

    def chosen_by(self, request: VerdictRequest) -> list[int]:
        """Return the ids of the hunks that a verdict is on."""
        if request.hunk is not None:
            self._find(request.hunk)
            return [request.hunk]
        files = self.state(running=False).files
        if request.path is None:
            return [hunk.id for file in files for hunk in file.hunks if hunk.verdict is None]
        hunks = [hunk for file in files if file.path == request.path for hunk in file.hunks]
        if not hunks:
            raise UsageError(f"{one_line(request.path)} is not a file of that review.")
        undecided = [hunk for hunk in hunks if hunk.verdict is None]
        return [hunk.id for hunk in (undecided if undecided and request.verdict else hunks)]

    async def judge(self, hunk_id: int, verdict: Verdict | None, reason: str) -> None:
        """Give one hunk a verdict, and change its file to match. The caller holds the log."""
        entry, hunk = self._find(hunk_id)
        name = entry.file.label
        old_verdict = self._shown(entry, hunk, 0).verdict
        if verdict == old_verdict:
            return
        if "rejected" in (verdict, old_verdict):
            try:
                await self._change_file(entry.file.steps, hunk.key, is_revert=verdict == "rejected")
            except (ToolError, OSError) as error:
                cause = error.reason if isinstance(error, ToolError) else f"{error.strerror}."
                verb = "reverted" if verdict == "rejected" else "put back"
                place = f"{one_line(name)}:{hunk.shown.line}"
                raise UsageError(f"The hunk at {place} was not {verb}. {cause}") from None
        news = self.task.redactor.hide(_news(name, hunk.shown, reason)) if verdict == "rejected" else ""
        self.task.append(HunkJudged(hunk.key, verdict, news))

    async def _change_file(self, steps: FileSteps, key: str, *, is_revert: bool) -> None:
        workspace = self.task.workspace
        reverted = self._reverted[steps.id]
        paths = [workspace.root / name for name in (steps.name, steps.first_name)]
        async with workspace.writing.holding(paths):
            await workspace.editor.sync_files(paths)
            await self.refresh()
            entry, hunk = self._find(self._ids[key])
            if is_revert:
                done = await revert(self.task, entry.file, hunk)
                reverted[key] = _RevertedHunk(hunk, done, _text_without(entry.file, hunk))
            else:
                await put_back(self.task, entry.file, reverted[key].revert)
                del reverted[key]
            await self.refresh()

    def _is_current(self, steps: FileSteps) -> bool:
        entry = self._entries.get(steps.id)
        if entry is None or entry.file.steps != steps:
            return False
        return (entry.buffer, entry.stamp) == self._look_at(steps.name)

    def _look_at(self, name: str) -> tuple[Buffer | None, object]:
        workspace = self.task.workspace
        path = workspace.root / name
        return workspace.editor.buffer(path), (disk.stamp_of(path), workspace.mode(path))

    async def _read(self, steps: FileSteps) -> None:
        buffer, stamp = self._look_at(steps.name)
        file = await ResultFile.read(self.task.workspace, steps)
        # A revert is past taking back once its turn is undone, or once the task has made the hunk again.
        standing_keys = {hunk.key for hunk in file.hunks}
        standing_steps = {(step.turn, step.logged) for step in steps.steps}
        reverted = [
            reverted
            for key, reverted in self._reverted[steps.id].items()
            if key not in standing_keys
            and all((step.turn, step.logged) in standing_steps for step in reverted.revert.revisions)
        ]
        placed = await asyncio.to_thread(lambda: [_placed(hunk, file.text or "") for hunk in reverted])
        self._entries[steps.id] = _Entry(file, buffer, stamp, placed)

    def _listed(self) -> list[_Entry]:
        entries = [entry for entry in self._entries.values() if entry.file.hunks or entry.reverted]
        return sorted(entries, key=lambda entry: entry.file.label)

    def _find(self, hunk_id: int) -> tuple[_Entry, ResultHunk]:
        for entry in self._listed():
            for hunk in entry.hunks:
                if self._ids[hunk.key] == hunk_id:
                    return entry, hunk
        raise UsageError("That hunk has changed or is gone, so nothing was done. Look at it again.")

    def _shown(self, entry: _Entry, hunk: ResultHunk, number: int) -> ReviewHunk:
        judged = self.task.state.verdicts.get(hunk.key)
        verdict: Verdict | None = None
        if any(hunk is reverted for reverted in entry.reverted):
            verdict = "rejected"
        elif judged and judged.verdict == "accepted":
            verdict = "accepted"
        hunk_id = self._ids[hunk.key]
        comment = self.comments.get(hunk_id, "")
        return replace(hunk.shown, id=hunk_id, number=number, verdict=verdict, comment=comment)


def _kind_of(entry: _Entry) -> FileKind:
    """Return what the task did to the file, even if that has been reverted."""
    changes = [step.logged for step in entry.file.steps.steps if not step.logged.moved_from]
    if changes and changes[0].before is None:
        return "create"
    return "delete" if changes and changes[-1].after is None else "edit"


def _text_without(file: ResultFile, hunk: ResultHunk) -> str:
    return file.history.without([hunk.lines], len(file.versions)) if file.history and hunk.lines else ""


def _placed(reverted: _RevertedHunk, text: str) -> ResultHunk:
    """Return a reverted hunk at the place where its old lines are now."""
    shown = reverted.hunk.shown
    if reverted.hunk.lines is None:
        return reverted.hunk
    span = LineMap(reverted.text, text).find(shown.line - 1, shown.line - 1 + len(shown.removed))
    shown = replace(shown, line=span.start + 1, line_count=span.end - span.start, typed_lines=())
    return replace(reverted.hunk, shown=shown)


def _news(name: str, hunk: ReviewHunk, reason: str) -> str:
    """Describe a revert for the model. The lines themselves reach it as a change to the file."""
    if hunk.note:
        news = f"{name}: {hunk.note}"
    else:
        lines = f"{count(len(hunk.added), 'line')} added and {len(hunk.removed)} removed"
        news = f"{name}, at line {hunk.line}: {lines}"
    reason = reason.strip()
    return f"{one_line(news, 1000)}. The user says: {reason}" if reason else one_line(news, 1000)
