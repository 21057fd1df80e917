"""A task's changes, a file at a time, for a plugin to list and compare."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from tenon.core.errors import ToolError
from tenon.core.reports import ChangedFile, ChangedLocation, ChangeKind
from tenon.text.diffs import tally, text_hunks
from tenon.text.display import one_line, shorten
from tenon.text.encoding import decode, is_binary
from tenon.text.lines import Lines
from tenon.text.merge import merge
from tenon.workspace.checkpoints.changes import FileChange, FileContent
from tenon.workspace.checkpoints.patch import describe_change
from tenon.workspace.workspace import Workspace

_LONGEST_DIFF = 200_000  # characters

_Step = tuple[FileContent | None, FileContent | None]  # a file before and after one change


async def changed_files(
    workspace: Workspace, changes: Sequence[FileChange], folder: Path
) -> list[ChangedFile]:
    """Describe these changes to the files in `folder`, whose versions are in the workspace's store."""
    by_file: dict[str, list[FileChange]] = {}
    for change in changes:
        file_changes = by_file.setdefault(change.path, [])
        # A file that moves takes its earlier changes along.
        file_changes.extend(by_file.pop(change.moved_from, []))
        file_changes.append(change)
    files = workspace.store.reading_ahead(list(by_file.values()))
    return [await _describe(workspace, file_changes, folder) async for file_changes in files]


async def _describe(workspace: Workspace, changes: list[FileChange], folder: Path) -> ChangedFile:
    name = changes[-1].path
    path = folder / name
    origin = next((change.moved_from for change in changes if change.moved_from), "")
    steps: list[_Step] = []
    for change in changes:
        if not change.moved_from:
            steps.append((await workspace.store.get(change.before), await workspace.store.get(change.after)))
    try:
        current = (await workspace.files.read(path)).text
    except ToolError:
        current = None

    def compare() -> ChangedFile:
        diffs = [describe_change(name, before, after) for before, after in steps]
        kind = _kind_of(steps, origin)
        summary = one_line(_summary(kind, origin, diffs))
        diff = shorten("".join(diffs), _LONGEST_DIFF)
        original = _without_steps(current, steps)
        locations = _changed_locations(current or "", original or "")
        return ChangedFile(name, workspace.editor.uri(path), origin, summary, diff, locations, original, kind)

    return await asyncio.to_thread(compare)


def _kind_of(steps: list[_Step], origin: str) -> ChangeKind:
    if steps:
        first_content, _ = steps[0]
        _, last_content = steps[-1]
        if last_content is None:
            return "deleted"
        if first_content is None:
            return "created"
    return "moved" if origin else "edited"


def _summary(kind: ChangeKind, origin: str, diffs: list[str]) -> str:
    if kind in ("created", "deleted"):
        return kind
    parts = [f"moved from {origin}"] if origin else []
    parts.extend(map(tally, diffs))
    return ", ".join(parts)


def _without_steps(text: str | None, steps: list[_Step]) -> str | None:
    """Return the text with the task's changes taken out, and everyone else's kept."""
    for before, after in reversed(steps):
        old = _text(before)
        new = _text(after)
        if old is None or new is None or text is None:
            text = old
        else:
            text = merge(new, old, text, adjacent_conflicts=False).text
    return text


def _changed_locations(current: str, original: str) -> tuple[ChangedLocation, ...]:
    lines = Lines(current)
    locations = []
    for hunk in text_hunks(current, original):
        line_number = min(hunk.start + 1, len(lines)) or 1
        label = lines.line(hunk.start) if hunk.end > hunk.start else f"(removed) {hunk.lines[0]}"
        locations.append(ChangedLocation(line_number, one_line(label.strip())))
    return tuple(locations)


def _text(content: FileContent | None) -> str | None:
    return None if content is None or is_binary(content.data) else decode(content.data)[0]
