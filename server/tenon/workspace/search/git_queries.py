"""What git tracks, ignores and stashes, asked without writing to the repository or running its hooks."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path

from tenon.config.directories import data_dir, make_private_dir
from tenon.core.client_environment import environ
from tenon.workspace.programs import names_in, run_program

# A sandboxed command may have laid out a bare repository among the files, whose settings could run programs.
SAFE_OPTIONS = ("-c", "core.fsmonitor=false", "-c", "safe.bareRepository=explicit")


def query_environment() -> dict[str, str]:
    """Return the variables with which git finds a folder's own repository, and neither locks nor fetches."""
    # A variable such as GIT_DIR or GIT_INDEX_FILE would lead git to another repository.
    environment = {
        name: value
        for name, value in environ().items()
        if not name.startswith("GIT_") or name.startswith("GIT_CONFIG_")
    }
    environment["GIT_OPTIONAL_LOCKS"] = "0"
    environment["GIT_ALLOW_PROTOCOL"] = "none"  # A partial clone would fetch what it lacks.
    return environment


def in_repository(folder: Path) -> bool:
    return any(os.path.lexists(above / ".git") for above in (folder, *folder.parents))


async def tracked(folder: Path) -> bytes:
    """Return the names in git's index, each ended by a NUL."""
    return await _git(folder, "ls-files", "-z") or b""


async def tracked_but_ignored(folder: Path) -> list[str]:
    """Return the files in git's index that an ignore rule matches. Git does not ignore those."""
    if not in_repository(folder):
        return []
    listing = await _git(folder, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
    return list(names_in(listing or b""))


async def newest_stash(folder: Path) -> int:
    """Return the time of the newest stash in seconds since 1970, or 0 if there is none."""
    output = await _git(folder, "for-each-ref", "--format=%(committerdate:unix)", "refs/stash")
    return int(output) if output and output.strip().isdigit() else 0


async def ignored(folder: Path, names: Sequence[str]) -> set[str]:
    """Return those names that the ignore rules cover. They need not exist; a folder's ends in a slash."""
    found = await _matching_rules(folder, names, top=None)
    # Whoever names an ignored folder wants to see inside it.
    return set() if found is None else found


async def ignored_within(folder: Path, names: Sequence[str]) -> set[str]:
    """Return what `ignored` does, except that a folder that is ignored as a whole keeps its own rules."""
    found = await _matching_rules(folder, names, top=None)
    if found is None:
        found = await _matching_rules(folder, names, top=folder)
    return found or set()


async def _matching_rules(folder: Path, names: Sequence[str], top: Path | None) -> set[str] | None:
    """Return None if the folder itself is ignored. With `top`, the rules above that do not count."""
    if not names:
        return set()
    # The prefix keeps a name that starts with a colon from being read as an option.
    asked = b"".join(os.fsencode(f"./{name}\0") for name in ("", *names))
    question = ("check-ignore", "--no-index", "--stdin", "-z")
    answer = None
    if in_repository(folder) and not top:
        answer = await _git(folder, *question, stdin=asked)
    if answer is None:
        with contextlib.suppress(OSError):
            elsewhere = (f"--git-dir={_empty_repository()}", f"--work-tree={top or folder.anchor}")
            answer = await _git(folder, *elsewhere, *question, stdin=asked)
    found = {name.removeprefix("./") for name in os.fsdecode(answer or b"").split("\0")[:-1]}
    if "" in found and not top and not (folder / ".git").exists():
        return None
    return found - {""}


async def _git(folder: Path, *arguments: str, stdin: bytes = b"") -> bytes | None:
    """Return git's output, or None where git has no answer."""
    with contextlib.suppress(OSError):
        command = ["git", *SAFE_OPTIONS, *arguments]
        done = await run_program(
            command, folder, stdin=stdin, env=dict(environ()) | {"GIT_OPTIONAL_LOCKS": "0"}
        )
        if done.returncode in (0, 1):
            return done.stdout
    return None


def _empty_repository() -> Path:
    """Return an empty repository, through which git reads the ignore files of any folder."""
    place = data_dir() / "empty.git"
    if not (place / "HEAD").exists():
        for name in ("objects", "refs"):
            make_private_dir(place / name)
        (place / "HEAD").write_text("ref: refs/heads/main\n")
    return place
