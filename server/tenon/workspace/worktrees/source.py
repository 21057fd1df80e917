"""Lists the files of the user's repository, and of those inside it, that a worktree gets or lacks."""

import asyncio
import os
import stat
from dataclasses import dataclass, field
from pathlib import Path

from tenon.workspace import disk
from tenon.workspace.worktrees.folders import FileStatuses
from tenon.workspace.worktrees.git import git_names

INCLUDE_FILE = ".worktreeinclude"
# Tools make these again when they need them, so nobody has to hear of them.
_CACHES = {
    *("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".import_linter_cache"),
    *(".cache", ".eslintcache", ".coverage", ".DS_Store", "Thumbs.db"),
}


@dataclass
class Source:
    """What the user's folder holds. Names start at the repository's top, and a folder's ends in a slash."""

    repositories: list[str] = field(default_factory=list)  # "" for the top, then submodules and the like
    modes: dict[str, int] = field(default_factory=dict)  # of each file that the base records
    copied: list[str] = field(default_factory=list)  # included or huge, and so not recorded
    missing: list[str] = field(default_factory=list)
    absent_submodules: list[str] = field(default_factory=list)


def is_cache(name: str) -> bool:
    last_part = name.rstrip("/").rpartition("/")[2]
    return last_part in _CACHES or last_part.endswith((".pyc", ".swp")) or disk.is_temp_file(last_part)


def lies_in(name: str, entries: set[str]) -> bool:
    """Tell whether the name is one of the entries, or lies in a folder that is."""
    return name in entries or _lies_below(name, entries)


def _lies_below(name: str, entries: set[str]) -> bool:
    parent = name.rstrip("/")
    while parent := parent.rpartition("/")[0]:
        if f"{parent}/" in entries:
            return True
    return False


async def list_source(top: Path) -> Source:
    source = Source(repositories=[""])
    # The list grows while it is read, as repositories are found inside others.
    for prefix in source.repositories:
        folder = top / prefix
        names, ignored = await asyncio.gather(
            git_names(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard"),
            _matching(folder, "--exclude-standard"),
        )
        has_rules = any(name.endswith(INCLUDE_FILE) for name in (*names, *ignored))
        wanted = await _matching(folder, f"--exclude-per-directory={INCLUDE_FILE}") if has_rules else set()
        await asyncio.to_thread(_sort_files, source, top, prefix, names)
        _sort_ignored(source, prefix, ignored, wanted)
    await _include_in_inner_repositories(source, top)
    return source


async def _matching(folder: Path, rules: str) -> set[str]:
    """Return the untracked files that the rules match. A folder stands for all that is in it."""
    names = set(await git_names(folder, "ls-files", "-z", "--others", "--ignored", "--directory", rules))
    return {name for name in names if not _lies_below(name, names)}


def _sort_files(source: Source, top: Path, prefix: str, names: list[str]) -> None:
    statuses = FileStatuses(top)
    # A file with a conflict is listed once for each side.
    for name in sorted({prefix + name.rstrip("/") for name in names}):
        status = statuses.of(name)
        if status is None or disk.is_temp_file(name):
            continue
        if stat.S_ISDIR(status.st_mode):
            if os.path.exists(top / name / ".git"):
                source.repositories.append(f"{name}/")
            elif not os.listdir(top / name):
                source.absent_submodules.append(f"{name}/")
        elif stat.S_ISLNK(status.st_mode):
            source.modes[name] = status.st_mode
        elif not stat.S_ISREG(status.st_mode) or not os.access(f"{top}/{name}", os.R_OK):
            source.missing.append(name)
        elif status.st_size > disk.MOST_BYTES:
            source.copied.append(name)
        else:
            source.modes[name] = status.st_mode


def _sort_ignored(source: Source, prefix: str, ignored: set[str], wanted: set[str]) -> None:
    included = {name for name in ignored if lies_in(name, wanted)}
    included |= {name for name in wanted if lies_in(name, ignored)}
    source.copied += [prefix + name for name in sorted(included)]
    source.missing += [prefix + name for name in sorted(ignored - included) if not is_cache(name)]


async def _include_in_inner_repositories(source: Source, top: Path) -> None:
    """Apply the top's rules to what is ignored in submodules, into which git's listing does not look."""
    inner = set(source.repositories[1:])
    candidates = [name for name in source.missing if lies_in(name, inner)]
    if not candidates or not (top / INCLUDE_FILE).is_file():
        return
    from pathspec import GitIgnoreSpec

    rules = GitIgnoreSpec.from_lines(os.fsdecode((top / INCLUDE_FILE).read_bytes()).splitlines())
    for name in filter(rules.match_file, candidates):
        source.missing.remove(name)
        source.copied.append(name)
