"""What a sandboxed command in a worktree gets beyond its files. Call this in a thread."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from tenon.workspace.sandbox.policy import WorktreeMount
from tenon.workspace.sandbox.secrets import is_installed
from tenon.workspace.worktrees.base import Manifest
from tenon.workspace.worktrees.worktree import Worktree

# Through these, a command could make the git that Tenon or the user runs start a program or read elsewhere.
_GUARDED_GIT_FOLDERS = ("hooks", "modules", "objects/info")
_GUARDED_GIT_FILES = ("config", "commondir")


def mount_of(worktree: Worktree, programs: Sequence[Path]) -> WorktreeMount:
    """Return where the worktree is shown, and which of the project's installed packages it borrows."""
    depth = len(worktree.folder.relative_to(worktree.top).parts)
    project_top = (worktree.project_root, *worktree.project_root.parents)[depth]
    names = list(Manifest.read(worktree.home).missing)
    if worktree.source_top != project_top:
        # A subagent's worktree is a copy of its parent's, and so lacks what that one lacks.
        names += Manifest.read(worktree.source_top.parent).missing
    candidates = {project_top / name for name in names if name.endswith("/")}
    for folder in programs:
        candidates.update(parent for parent in folder.parents if project_top in parent.parents)

    borrowed: list[Path] = []
    for folder in sorted(candidates):
        name = folder.relative_to(project_top)
        # Secrets are not looked for in installed packages, so only those are safe to show unscanned.
        holds_packages = folder.name == "node_modules" or is_installed(str(folder))
        is_covered = any(map(name.is_relative_to, borrowed))
        if holds_packages and not is_covered and _is_real_folder(folder) and _is_free(worktree.top / name):
            borrowed.append(name)
    return WorktreeMount(worktree.top, project_top, borrowed)


def own_git_folders(worktree: Worktree) -> list[Path]:
    """Return the repositories in which a command may commit. None of them is the user's."""
    folders = filter(_is_real_folder, worktree.git_folders)
    return [
        folder for folder in folders if folder.parent == worktree.top or worktree.folder in folder.parents
    ]


def guarded_git_paths(git_folders: Iterable[Path]) -> Iterator[Path]:
    """Yield the parts of these repositories that stay read-only. Only what exists can be guarded."""
    for folder in git_folders:
        for name in _GUARDED_GIT_FOLDERS:
            (folder / name).mkdir(parents=True, exist_ok=True)
        if not (folder / "commondir").exists():
            (folder / "commondir").write_bytes(b".\n")
        yield from (folder / name for name in (*_GUARDED_GIT_FOLDERS, *_GUARDED_GIT_FILES))


def _is_real_folder(path: Path) -> bool:
    return path.is_dir() and path.resolve() == path


def _is_free(path: Path) -> bool:
    """Tell whether nothing is there, apart from the empty folder that an earlier mount has left."""
    if not os.path.lexists(path):
        return path.resolve() == path
    return _is_real_folder(path) and not os.listdir(path)
