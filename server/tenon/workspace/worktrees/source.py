"""Lists the files of the user's repository, and of those inside it, that a worktree gets or lacks."""

import asyncio
import os
import stat
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from tenon.config.directories import config_dir, data_dir
from tenon.core.errors import UsageError
from tenon.workspace import disk
from tenon.workspace.worktrees.folders import FileStatuses
from tenon.workspace.worktrees.git import as_input, git_names

INCLUDE_FILE = ".worktreeinclude"
_MOST_RULE_BYTES = 100_000  # Git tries every rule on every untracked name.
# Python writes here on both sides, so a project that forgets to ignore it would have conflicts in each merge.
ALWAYS_IGNORED = "__pycache__"
_IGNORE_RULES = ("--exclude-standard", f"--exclude={ALWAYS_IGNORED}")
_PACKAGE_FOLDERS = ("node_modules", "site-packages")
# Tools make these again when they need them, so nobody has to hear of them.
_CACHES = {
    *(ALWAYS_IGNORED, ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".import_linter_cache"),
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
    is_in_cache = not _CACHES.isdisjoint(name.split("/"))
    return is_in_cache or name.endswith((".pyc", ".swp")) or disk.is_temp_file(name)


def lies_in(name: str, entries: set[str]) -> bool:
    """Tell whether the name is one of the entries, or lies in a folder that is."""
    return name in entries or not entries.isdisjoint(_parents(name))


def _parents(name: str) -> Iterator[str]:
    parent = name.rstrip("/")
    while parent := parent.rpartition("/")[0]:
        yield f"{parent}/"


async def list_source(top: Path) -> Source:
    source = Source(repositories=[""])
    # The list grows while it is read, as repositories are found inside others.
    for prefix in source.repositories:
        folder = top / prefix
        names, ignored = await asyncio.gather(
            _listing(folder, "--cached", "--others", *_IGNORE_RULES),
            _matching(folder, *_IGNORE_RULES),
        )
        wanted = await _wanted(folder, [name for name in (*names, *ignored) if name.endswith(INCLUDE_FILE)])
        await asyncio.to_thread(_sort_files, source, top, [prefix + name.rstrip("/") for name in names])
        await asyncio.to_thread(_sort_ignored, source, prefix, ignored, wanted)
    await _include_in_inner_repositories(source, top)
    return source


async def _listing(folder: Path, *options: str) -> list[str]:
    # If Tenon's own folders lie in the project, a copy would hold its keys and all the other worktrees.
    own = [path.relative_to(folder) for path in (config_dir(), data_dir()) if folder in path.parents]
    excluded = [f":(exclude,literal){path.as_posix()}" for path in own]
    return await git_names(folder, "--work-tree=.", "ls-files", "-z", *options, "--", *excluded)


async def _matching(folder: Path, *rules: str) -> set[str]:
    """Return the untracked files and folders that the rules match."""
    names = set(await _listing(folder, "--others", "--ignored", "--directory", *rules))
    # Git also lists a folder of which all the entries match. A new file in there need not.
    return names - {parent for name in names for parent in _parents(name)}


async def _wanted(folder: Path, rule_files: list[str]) -> set[str]:
    """Return the untracked files and folders that the include files name."""
    rules = b"\n".join(disk.read_file(folder / name) or b"" for name in rule_files)
    if not rules:
        return set()
    if len(rules) > _MOST_RULE_BYTES:
        raise UsageError(
            f"{INCLUDE_FILE} has over {_MOST_RULE_BYTES:,} bytes. Name folders or patterns in it."
        )
    names = await _matching(folder, f"--exclude-per-directory={INCLUDE_FILE}")
    # The rule `.env` does not mean that of an installed package, which would bring a stub of node_modules.
    unnamed = {name for name in _PACKAGE_FOLDERS if name.encode() not in rules}
    return {name for name in names if unnamed.isdisjoint(name.rstrip("/").split("/")[:-1])}


def _sort_files(source: Source, top: Path, names: list[str]) -> None:
    statuses = FileStatuses(top)
    user = os.getuid() if hasattr(os, "getuid") else 0
    # A file with a conflict is listed once for each side.
    for name in sorted(dict.fromkeys(names)):
        status = statuses.of(name)
        if status is None or disk.is_temp_file(name):
            continue
        mode = status.st_mode
        if stat.S_ISREG(mode):
            is_own_and_readable = status.st_uid == user and mode & stat.S_IRUSR
            if not is_own_and_readable and not os.access(top / name, os.R_OK):
                source.missing.append(name)
            elif status.st_size > disk.MOST_BYTES:
                source.copied.append(name)
            else:
                source.modes[name] = mode
        elif stat.S_ISLNK(mode):
            source.modes[name] = mode
        elif not stat.S_ISDIR(mode):
            source.missing.append(name)
        elif os.path.exists(top / name / ".git"):
            source.repositories.append(f"{name}/")
        elif not any(other.startswith(f"{name}/") for other in names):
            source.absent_submodules.append(f"{name}/")


def _sort_ignored(source: Source, prefix: str, ignored: set[str], wanted: set[str]) -> None:
    included = {name for name in ignored if lies_in(name, wanted)}
    included |= {name for name in wanted if lies_in(name, ignored)}
    missing = ignored - included
    # A folder that ignores all in it, its own rules too, as a virtualenv does, is named as a whole.
    whole = {name.removesuffix(".gitignore") for name in missing if name.endswith("/.gitignore")}
    missing = whole | {name for name in missing if not lies_in(name, whole)}
    source.copied += [prefix + name for name in sorted(included)]
    source.missing += [prefix + name for name in sorted(missing) if not is_cache(name)]


async def _include_in_inner_repositories(source: Source, top: Path) -> None:
    """Apply the top's rules to what is ignored in submodules, into which git's listing does not look."""
    inner = set(source.repositories[1:])
    candidates = [name for name in source.missing if lies_in(name, inner)]
    if not candidates or not (top / INCLUDE_FILE).is_file():
        return
    # In a repository that has no other rules, git applies these just as it does at the top.
    with tempfile.TemporaryDirectory(prefix="tenon-include-") as folder:
        scratch = Path(folder)
        await git_names(scratch, "init", "--quiet", "--template=")
        rules = ("-c", f"core.excludesFile={top / INCLUDE_FILE}")
        question = ("check-ignore", "--no-index", "-z", "--stdin")
        # The dot keeps a name that starts with a colon from being read as an option.
        asked = as_input([f"./{candidate}" for candidate in candidates])
        answer = await git_names(scratch, *rules, *question, stdin=asked)
    included = {name.removeprefix("./") for name in answer}
    source.missing = [name for name in source.missing if name not in included]
    source.copied += sorted(included)
