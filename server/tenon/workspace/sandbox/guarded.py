"""The files in a project that make programs run. A command may neither change nor create them."""

import os
import secrets
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from tenon.config.places import make_private_dir
from tenon.workspace.bounds import IGNORE_FILES

_NAMES = (
    *IGNORE_FILES,
    *".git .tenon .claude .cursor .vscode .idea .zed .husky .githooks .mcp.json".split(),  # noqa: SIM905
    *".envrc .nvim.lua .nvimrc .exrc .dir-locals.el .pre-commit-config.yaml".split(),  # noqa: SIM905
)


def guarded_paths(workspace: Sequence[Path], writable: Sequence[Path]) -> list[Path]:
    """Also the folders that Tenon itself takes programs from, such as an active virtual environment."""
    own = [Path(os.path.realpath(name)) for name in (*os.get_exec_path(), sys.prefix) if os.path.isabs(name)]
    inside = [path for path in own if any(folder in path.parents for folder in writable)]
    return [*(folder / name for folder in workspace for name in _NAMES), *inside]


def git_folders(dot_git: Path) -> Iterator[Path]:
    """Where a worktree's or a submodule's data really is."""
    try:
        own = (dot_git.parent / os.fsdecode(dot_git.read_bytes()).removeprefix("gitdir:").strip()).resolve()
        yield own
        yield (own / os.fsdecode((own / "commondir").read_bytes()).strip()).resolve()
    except (OSError, ValueError):
        return


def targets(paths: Iterable[Path]) -> dict[Path, str | None]:
    """Where each leads; None if it is not there. No mount can guard a missing file, or a link itself."""
    return {path: os.path.realpath(path) if os.path.lexists(path) else None for path in paths}


def set_aside(before: dict[Path, str | None], place: Path) -> list[tuple[Path, Path]]:
    """Moves away those that have appeared, and gives where to. None is deleted: it may be the user's."""
    moved = []
    for path, now in targets(before).items():
        if now not in (None, before[path]) and not _is_checked_out(path, before):
            target = make_private_dir(place / secrets.token_hex(4)) / path.name
            moved.append((path, Path(shutil.move(path, target))))
            if earlier := before[path]:
                path.symlink_to(earlier)
    return moved


def _is_checked_out(path: Path, before: dict[Path, str | None]) -> bool:
    """Whether it is just as git's index has it. No command can write that, so the user changed branches."""
    dot_git = path.with_name(".git")
    if path.is_symlink() or targets([dot_git]) != {dot_git: before.get(dot_git) or ""}:
        return False
    listing = subprocess.run(
        [*"git -c core.fsmonitor=false ls-files -z -v --cached --modified --others --".split(), path.name],  # noqa: SIM905
        cwd=path.parent,
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    return {entry[:1] for entry in listing.stdout.split(b"\0")[:-1]} == {b"H"}  # recorded, and unchanged
