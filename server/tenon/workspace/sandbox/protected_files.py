"""The files in a project that make programs run. A command may neither change nor create them."""

import os
import secrets
import shutil
import subprocess
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from tenon.config.directories import make_private_dir
from tenon.workspace.bounds import IGNORE_FILES
from tenon.workspace.worktrees.folders import walk

_NAMES = (
    *IGNORE_FILES,
    *".git .tenon .claude .codex .cursor .gemini .vscode .idea .zed .husky .githooks .mcp.json".split(),  # noqa: SIM905
    *".envrc .nvim.lua .nvimrc .exrc .dir-locals.el .pre-commit-config.yaml".split(),  # noqa: SIM905
)


def guarded_paths(workspace: Sequence[Path], writable: Sequence[Path]) -> list[Path]:
    """Return the protected files, and the folders that Tenon takes programs from, such as a virtualenv."""
    own = [Path(os.path.realpath(name)) for name in (*os.get_exec_path(), sys.prefix) if os.path.isabs(name)]
    inside = [path for path in own if any(folder in path.parents for folder in writable)]
    return [*(folder / name for folder in workspace for name in _NAMES), *inside]


def git_folders(dot_git: Path) -> Iterator[Path]:
    """Yield the folders where a worktree's or a submodule's data really is."""
    try:
        own = (dot_git.parent / os.fsdecode(dot_git.read_bytes()).removeprefix("gitdir:").strip()).resolve()
        yield own
        yield (own / os.fsdecode((own / "commondir").read_bytes()).strip()).resolve()
    except (OSError, ValueError):
        return


class ProtectedFileCheck:
    """Checks protected files after a command, since no mount can guard a missing file or a link itself."""

    def __init__(self, paths: Iterable[Path], aside: Path, writable_git: Sequence[Path]) -> None:
        self._before = _targets(paths)
        self._aside = aside
        self._writable_git = writable_git  # the repositories of a worktree

    def check(self, line: str, theirs: Collection[Path], *, was_brief: bool) -> dict[Path, Path | None]:
        """Return those that have appeared, each with where it was moved, if it was the command's doing.

        `theirs` are files that someone else has written. None is deleted, and each is reported once.
        """
        for folder in self._writable_git:
            _remove_links(folder)
        found: dict[Path, Path | None] = {}
        before = dict(self._before)
        for path, now in _targets(before).items():
            if now in (None, before[path]):
                continue
            is_checked_out = not self._writable_git and _is_checked_out(path, before)
            if is_checked_out or any(file.is_relative_to(path) for file in theirs):
                self._before[path] = now
            elif was_brief or path.name in line:
                target = make_private_dir(self._aside / secrets.token_hex(4)) / path.name
                found[path] = Path(shutil.move(path, target))
                earlier = before[path]
                if earlier:
                    path.symlink_to(earlier)
            else:
                self._before[path] = now
                found[path] = None
        return found


def _remove_links(git_folder: Path) -> None:
    """Remove the links through which git, outside the sandbox, would write to other files."""
    for path in walk(str(git_folder)):
        if os.path.islink(path) and not Path(path).is_relative_to(git_folder / "hooks"):
            Path(path).unlink(missing_ok=True)


def _targets(paths: Iterable[Path]) -> dict[Path, str | None]:
    """Return where each leads, or None if it is not there."""
    return {path: os.path.realpath(path) if os.path.lexists(path) else None for path in paths}


def _is_checked_out(path: Path, before: dict[Path, str | None]) -> bool:
    """Tell whether the path is as git's index has it. No command can write that: the user changed branch."""
    dot_git = path.with_name(".git")
    if path.is_symlink() or _targets([dot_git]) != {dot_git: before.get(dot_git) or ""}:
        return False
    listing = subprocess.run(
        [*"git -c core.fsmonitor=false ls-files -z -v --cached --modified --others --".split(), path.name],  # noqa: SIM905
        cwd=path.parent,
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    return {entry[:1] for entry in listing.stdout.split(b"\0")[:-1]} == {b"H"}  # recorded, and unchanged
