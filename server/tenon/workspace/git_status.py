"""The branch, the last commits and what is uncommitted, asked so that git writes and runs nothing."""

import asyncio
import contextlib
import os
from dataclasses import dataclass
from pathlib import Path

from tenon.workspace import disk
from tenon.workspace.checkpoints.git_state import OPERATIONS
from tenon.workspace.programs import names_in, run_program
from tenon.workspace.search.git_queries import SAFE_OPTIONS, query_environment

_COMMITS = 3
_EMPTY_VARIABLE = "TENON_EMPTY"


@dataclass(frozen=True)
class Head:
    branch: str  # empty if HEAD is detached
    operation: str  # such as "merge", while one is unfinished
    commits: list[str]  # the newest first, each as its short id and its subject


@dataclass(frozen=True)
class StatusEntry:
    code: str  # the two letters of `git status --short`
    name: str  # from the repository's top; an untracked folder's ends in a slash
    old_name: str  # differs after a rename

    @property
    def is_conflict(self) -> bool:
        return "U" in self.code or self.code in ("AA", "DD")


@dataclass(frozen=True)
class GitReader:
    folder: Path  # Changes outside it are left out.
    top: Path
    git_dir: Path

    @classmethod
    def around(cls, folder: Path) -> "GitReader | None":
        """Return a reader of the repository that holds the folder, if there is one."""
        for top in (folder, *folder.parents):
            dot_git = top / ".git"
            if os.path.isdir(dot_git):
                return cls(folder, top, dot_git)
            if os.path.isfile(dot_git):  # A submodule or a linked worktree names its data's folder there.
                with contextlib.suppress(OSError):
                    named = os.fsdecode(dot_git.read_bytes()).removeprefix("gitdir:").strip()
                    return cls(folder, top, top / named)
        return None

    def stamp(self) -> object:
        """Return a value that changes with a commit, a checkout, a merge or staging. It runs no program."""
        names = ("HEAD", "index", "logs/HEAD", "reftable")
        return self.git_dir, [disk.stamp_of(self.git_dir / name) for name in names]

    def index_size(self) -> int:
        try:
            return (self.git_dir / "index").stat().st_size
        except OSError:
            return 0

    async def head(self) -> Head | None:
        branch, log = await asyncio.gather(
            self.text("branch", "--show-current"),
            self.ask("log", f"-{_COMMITS}", "-z", "--no-show-signature", "--format=%h %s"),
        )
        if branch is None:
            return None
        operations = [name for marker, name in OPERATIONS.items() if os.path.lexists(self.git_dir / marker)]
        commits = (log or b"").decode(errors="replace").split("\0")[:-1]
        return Head(branch, operations[0] if operations else "", commits)

    async def status(
        self, *, every_untracked_file: bool = False, on_one_core: bool = False
    ) -> list[StatusEntry] | None:
        """Return what is uncommitted, or None where git has no answer."""
        without_filters = await self._without_filters()
        if without_filters is None:
            return None
        untracked = "--untracked-files=all" if every_untracked_file else "--untracked-files=normal"
        # Looking inside a submodule would run git there, with filters of its own.
        question = ("status", "--porcelain", "-z", "--renames", "--ignore-submodules=dirty", untracked)
        threads = ("-c", "core.preloadIndex=false", "-c", "index.threads=1") if on_one_core else ()
        listing = await self.ask(*without_filters, *threads, *question, "--", ".")
        if listing is None:
            return None
        return await asyncio.to_thread(_parse_status, listing)

    async def text(self, *arguments: str) -> str | None:
        output = await self.ask(*arguments)
        return None if output is None else output.decode(errors="replace").strip()

    async def ask(self, *arguments: str, stdin: bytes = b"") -> bytes | None:
        """Return git's output, or None if it failed. Exit code 1 is no failure: with it, a query says no."""
        environment = query_environment() | {_EMPTY_VARIABLE: ""}
        command = ["git", *SAFE_OPTIONS, f"--work-tree={self.top}", *arguments]
        with contextlib.suppress(OSError):
            done = await run_program(command, self.folder, stdin=stdin, env=environment)
            if done.returncode in (0, 1):
                return done.stdout
        return None

    async def _without_filters(self) -> list[str] | None:
        """Return options that turn off the filters, which git runs on a file whose time has changed."""
        keys = await self.ask("config", "-z", "--name-only", "--get-regexp", r"^filter\.")
        if keys is None:
            return None
        # Unlike `-c`, this option takes a filter with an equals sign in its name.
        return [f"--config-env={key}={_EMPTY_VARIABLE}" for key in names_in(keys)]


def _parse_status(listing: bytes) -> list[StatusEntry]:
    entries = []
    fields = names_in(listing)
    for field in fields:
        code = field[:2]
        name = field[3:]
        old_name = next(fields) if "R" in code or "C" in code else name
        entries.append(StatusEntry(code, name, old_name))
    return entries
