"""Finds the files in a checkout that its base lacks, and tells the ignored ones from the new ones."""

import asyncio
import os
from dataclasses import dataclass, field
from pathlib import Path

from tenon.workspace import disk
from tenon.workspace.worktrees.base import Manifest
from tenon.workspace.worktrees.folders import is_folder
from tenon.workspace.worktrees.git import as_input, git_names
from tenon.workspace.worktrees.source import ALWAYS_IGNORED

BORROWED = "borrowed.git"


@dataclass
class Untracked:
    new: list[str] = field(default_factory=list)  # files
    folders: list[str] = field(default_factory=list)  # those that are not ignored
    ignored: list[str] = field(default_factory=list)  # files and folders, with those that are unrecorded


def borrowed_repository(home: Path, number: int) -> Path:
    return home / BORROWED / str(number)


async def sort_untracked(names: list[str], top: Path, home: Path, manifest: Manifest) -> Untracked:
    """Sort these files, and all that is in these folders.

    Git's own listing would not enter a repository that the task made, and would apply the top's ignore
    rules inside a submodule.
    """
    found = Untracked()
    unrecorded = {name.rstrip("/") for name in manifest.unrecorded}

    def sort_level(names: list[str], ignored: set[str]) -> list[str]:
        next_level = []
        for name in names:
            if name in ignored or name in unrecorded or name.rpartition("/")[2] == ALWAYS_IGNORED:
                found.ignored.append(name)
            elif is_folder(top / name):
                found.folders.append(name)
                next_level += [f"{name}/{entry}" for entry in os.listdir(top / name) if entry != ".git"]
            elif not disk.is_temp_file(name):
                found.new.append(name)
        return next_level

    while names:
        ignored = await ignored_among(names, top, home, manifest.repositories)
        names = await asyncio.to_thread(sort_level, names, ignored)
    return found


async def ignored_among(names: list[str], top: Path, home: Path, repositories: list[str]) -> set[str]:
    """Return the names that their own repository ignores. Of the task's, only `.gitignore` files are read."""
    by_repository: dict[str, list[str]] = {}
    for name in names:
        prefix = max(filter(name.startswith, repositories), key=len)
        # The dot keeps a name that starts with a colon from being read as an option.
        by_repository.setdefault(prefix, []).append(f"./{name.removeprefix(prefix)}")
    ignored: set[str] = set()
    for prefix, asked in by_repository.items():
        git_dir = borrowed_repository(home, repositories.index(prefix))
        question = (f"--git-dir={git_dir}", "--work-tree=.", "check-ignore", "--no-index", "-z", "--stdin")
        answer = await git_names(top / prefix, *question, stdin=as_input(asked))
        ignored.update(prefix + name.removeprefix("./") for name in answer)
    return ignored
