"""Running git for a worktree, without hooks and without writing to the repository that is asked."""

import os
from pathlib import Path

from tenon.core.errors import TenonError
from tenon.text.display import one_line
from tenon.workspace.programs import names_in, run_program
from tenon.workspace.search.git_queries import query_environment


class WorktreeError(TenonError):
    pass


async def git(folder: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    """Return git's output. Exit code 1 is no failure: with it, git's queries answer "no"."""
    settings = ("-c", "core.fsmonitor=false", "-c", "core.longpaths=true")
    done = await run_program(["git", *settings, *arguments], folder, stdin=stdin, env=query_environment())
    if done.returncode not in (0, 1):
        reason = one_line(os.fsdecode(done.stderr).strip(), 300)
        raise WorktreeError(f"Git cannot read {folder} for a worktree: {reason}")
    return done.stdout


async def git_names(folder: Path, *arguments: str, stdin: bytes = b"") -> list[str]:
    """Return the names that a command prints with `-z`."""
    return list(names_in(await git(folder, *arguments, stdin=stdin)))


def as_input(names: list[str]) -> bytes:
    """Return the names as a command reads them with `-z --stdin`."""
    return os.fsencode("".join(f"{name}\0" for name in names))
