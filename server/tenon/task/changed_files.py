"""A task's changes, a file at a time, for a plugin to list and compare."""

import asyncio
from collections.abc import Sequence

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


async def changed_files(workspace: Workspace, changes: Sequence[FileChange]) -> list[ChangedFile]:
    by_file: dict[str, list[FileChange]] = {}
    for change in changes:
        by_file.setdefault(change.path, []).extend([*by_file.pop(change.moved_from, []), change])
    files = workspace.store.reading_ahead(list(by_file.values()))
    return [await _describe(workspace, own[-1].path, own) async for own in files]


async def _describe(workspace: Workspace, name: str, changes: list[FileChange]) -> ChangedFile:
    path, store = workspace.root / name, workspace.store
    origin = next((change.moved_from for change in changes if change.moved_from), "")
    steps = [
        (await store.get(one.before), await store.get(one.after)) for one in changes if not one.moved_from
    ]
    try:
        now = (await workspace.files.read(path)).text
    except ToolError:
        now = None

    def work() -> ChangedFile:
        diffs = [describe_change(name, before, after) for before, after in steps]
        before = now
        for old, new in ((_text(old), _text(new)) for old, new in reversed(steps)):
            before = (
                old
                if old is None or new is None or before is None
                else merge(new, old, before, adjacent_conflicts=False).text
            )
        lines = Lines(now or "")
        hunks = tuple(
            ChangedLocation(
                min(hunk.start + 1, len(lines)) or 1,
                one_line(
                    (
                        lines.line(hunk.start) if hunk.end > hunk.start else f"(removed) {hunk.lines[0]}"
                    ).strip()
                ),
            )
            for hunk in text_hunks(now or "", before or "")
        )
        kind: ChangeKind = "moved" if origin else "edited"
        if steps and (steps[0][0] is None or steps[-1][1] is None):
            kind = "deleted" if steps[-1][1] is None else "created"
            summary: str = kind
        else:
            summary = ", ".join([*([f"moved from {origin}"] if origin else []), *map(tally, diffs)])
        diff = shorten("".join(diffs), _LONGEST_DIFF)
        return ChangedFile(
            name, workspace.editor.uri(path), origin, one_line(summary), diff, hunks, before, kind
        )

    return await asyncio.to_thread(work)


def _text(content: FileContent | None) -> str | None:
    return None if content is None or is_binary(content.data) else decode(content.data)[0]
