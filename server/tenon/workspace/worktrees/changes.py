"""One file's change in a worktree, and the finding of moves among such changes."""

import asyncio
import os
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from tenon.workspace.checkpoints.changes import FileContent
from tenon.workspace.worktrees.git import git_names


@dataclass(frozen=True)
class Change:
    name: str
    before: FileContent | None  # for a move, what the old name held
    after: FileContent | None
    moved_from: str = ""


async def join_moves(changes: list[Change], home: Path) -> list[Change]:
    """Make one change of each deleted file and the new file that git finds to be mostly the same."""
    deleted = {change.name: change.before for change in changes if not change.after}
    added = {change.name: change.after for change in changes if not change.before}
    if not deleted or not added:
        return changes
    with tempfile.TemporaryDirectory(dir=home) as scratch:
        await asyncio.to_thread(_write_files, Path(scratch, "a"), deleted)
        await asyncio.to_thread(_write_files, Path(scratch, "b"), added)
        options = ("--no-index", "--find-renames", "--diff-filter=R", "--name-status", "-z")
        fields = await git_names(Path(scratch), f"--git-dir={os.devnull}", "diff", *options, "a", "b")
    pairs = zip(fields[1::3], fields[2::3], strict=True)
    old_names = {new.removeprefix("b/"): old.removeprefix("a/") for old, new in pairs}
    moved = set(old_names.values())
    joined = []
    for change in changes:
        if change.name in old_names:
            old_name = old_names[change.name]
            joined.append(replace(change, before=deleted[old_name], moved_from=old_name))
        elif change.name not in moved:
            joined.append(change)
    return joined


def _write_files(folder: Path, files: dict[str, FileContent | None]) -> None:
    """Write the files that can count as moved. An empty file is like any other, and a link is no text."""
    folder.mkdir()
    for name, content in files.items():
        if content and content.data and not content.is_link:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content.data)
