"""What git tracks, ignores and stashes, asked without writing to the repository or running its hooks."""

import contextlib
import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from pathspec import GitIgnoreSpec

from tenon.config.store import read_text
from tenon.workspace.programs import run_program


def in_repository(folder: Path) -> bool:
    return any(os.path.lexists(above / ".git") for above in (folder, *folder.parents))


async def tracked(folder: Path) -> bytes:
    """The names in git's index, each ended by a NUL."""
    return await _git(folder, "ls-files", "-z") or b""


async def newest_stash(folder: Path) -> int:
    """In seconds since 1970; 0 if there is none."""
    said = await _git(folder, "for-each-ref", "--format=%(committerdate:unix)", "refs/stash")
    return int(said) if said and said.strip().isdigit() else 0


async def ignored(folder: Path, names: Sequence[str]) -> set[str]:
    """Which of these names the rules cover. They need not exist; a folder's name ends in a slash."""
    if not names:
        return set()
    # The prefix keeps a name that starts with a colon from being read as an option.
    asked = b"".join(os.fsencode(f"./{name}\0") for name in ("", *names))
    answer = await _git(folder, "check-ignore", "--no-index", "--stdin", "-z", stdin=asked)
    if answer is None:
        return _ignored_without_git(folder, names)
    found = {name.removeprefix("./") for name in os.fsdecode(answer).split("\0")[:-1]}
    # Whoever names an ignored folder wants to see inside it.
    return set() if "" in found and not (folder / ".git").exists() else found


async def _git(folder: Path, *arguments: str, stdin: bytes = b"") -> bytes | None:
    """None where git has no answer."""
    if in_repository(folder):
        with contextlib.suppress(OSError):
            command = ["git", "-c", "core.fsmonitor=false", *arguments]
            done = await run_program(
                command, folder, stdin=stdin, env=os.environ | {"GIT_OPTIONAL_LOCKS": "0"}
            )
            if done.returncode in (0, 1):
                return done.stdout
    return None


def _ignored_without_git(folder: Path, names: Sequence[str]) -> set[str]:
    @cache
    def rules(above: Path) -> GitIgnoreSpec:
        try:
            return GitIgnoreSpec.from_lines(read_text(above / ".gitignore").splitlines())
        except (OSError, ValueError):
            return GitIgnoreSpec([])

    def covers(name: str) -> bool:
        path, slash = folder / name, "/" * name.endswith("/")
        verdicts = (
            rules(up).check_file(path.relative_to(up).as_posix() + slash).include for up in path.parents
        )
        return next((verdict for verdict in verdicts if verdict is not None), False)

    return set() if covers("./") else set(filter(covers, names))
