"""Reads and restores where the project's repository stands: its HEAD, its index and its stash."""

import asyncio
import json
import os
import shlex
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from tenon.core.client_environment import environ
from tenon.core.errors import ToolError
from tenon.text.display import one_line
from tenon.workspace import disk
from tenon.workspace.programs import run_program
from tenon.workspace.search.git_queries import SAFE_OPTIONS, in_repository

OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}
# One of these changes with every change of the state.
_OWN_FILES = ("HEAD", "index", "logs/HEAD", "reftable", *OPERATIONS)
_SHARED_FILES = ("packed-refs", "refs/heads", "refs/stash", "logs/refs/stash", "reftable")
_BRANCHES = "refs/heads/"


@dataclass(frozen=True)
class GitState:
    """Where a repository stands. It is stored as JSON, so a change here is a change of the stored format."""

    branch: str  # empty if HEAD is detached
    commit: str  # empty before the first commit
    branches: dict[str, str]
    staged: str  # how the index differs from the commit, as input for `git update-index --index-info`
    stashes: list[str]  # each as its id and its message, newest first
    operation: str  # such as "merge", while one is unfinished

    @classmethod
    def from_bytes(cls, data: bytes) -> "GitState":
        return cls(**json.loads(data))

    def to_bytes(self) -> bytes:
        return json.dumps(asdict(self)).encode()

    def matches(self, other: "GitState") -> bool:
        """Compare all but the other branches, which move on in other worktrees."""
        return replace(self, branches={}) == replace(other, branches={})


@dataclass(frozen=True)
class _GitFolders:
    own: Path  # this worktree's data
    shared: Path  # the data that all worktrees share
    top: Path  # of the working tree


class Repository:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._folders: _GitFolders | None = None
        self._cached_state: GitState | None = None
        self._cached_stamps: list[tuple[int, ...]] = []

    async def state(self) -> GitState | None:
        """Return the state, or None where git has no answer. Git runs only if one of its files changed."""
        if not in_repository(self.folder):
            return None
        try:
            folders = await self._find_folders()
            stamps = [disk.stamp_of(folders.own / name) for name in _OWN_FILES]
            stamps += [disk.stamp_of(folders.shared / name) for name in _SHARED_FILES]
            if stamps != self._cached_stamps:
                self._cached_state = await self._read_state(folders.own)
                self._cached_stamps = stamps
        except (ToolError, OSError, ValueError):
            return None
        return self._cached_state

    async def obstacle(self, now: GitState, wanted: GitState) -> str:
        """Say why it is not safe to go from the present state to the wanted one. Empty if it is."""
        folders = await self._find_folders()
        if now.operation or wanted.operation:
            return f"a {now.operation or wanted.operation} is unfinished"
        if folders.top != self.folder:
            return "the repository reaches beyond this folder"
        if (folders.own / "index.lock").exists():
            return "another git command is running"
        needed = "".join(f"{object_id}\n" for object_id in _object_ids(wanted))
        if " missing" in await self._git("cat-file", "--batch-check", stdin=needed):
            return "git no longer has the earlier state"
        return "its commits are on a remote" if await self.has_published(now, wanted) else ""

    async def has_published(self, now: GitState, wanted: GitState) -> bool:
        """Tell whether a remote has any of the commits that going back would take off the branch."""
        tip = now.branches.get(wanted.branch)
        if not tip or tip == wanted.commit:
            return False
        dropped = [tip, f"^{wanted.commit}"] if wanted.commit else [tip]
        total = await self._git("rev-list", "--count", *dropped)
        unpublished = await self._git("rev-list", "--count", *dropped, "--not", "--remotes")
        return total != unpublished

    async def restore(self, now: GitState, wanted: GitState) -> None:
        """Put HEAD, the index and the stash back. No file of the project is touched."""
        reason = ("-m", "tenon: undo")
        if wanted.branch:
            name = _BRANCHES + wanted.branch
            tip = now.branches.get(wanted.branch, "")
            if wanted.commit and wanted.commit != tip:
                await self._git("update-ref", *reason, name, wanted.commit, tip)
            elif tip and not wanted.commit:
                await self._git("update-ref", "-d", name, tip)
            if now.branch != wanted.branch:
                await self._git("symbolic-ref", *reason, "HEAD", name)
        else:
            await self._git("update-ref", *reason, "--no-deref", "HEAD", wanted.commit)
        if now.commit != wanted.commit or now.staged != wanted.staged:
            if wanted.commit:
                await self._git("read-tree", "--reset", wanted.commit)
            else:
                await self._git("read-tree", "--empty")
            await self._git("update-index", "-z", "--index-info", stdin=wanted.staged)
        for index, stash in reversed(list(enumerate(now.stashes))):
            if stash not in wanted.stashes:
                await self._git("stash", "drop", f"stash@{{{index}}}")
        for stash in reversed(wanted.stashes):
            if stash not in now.stashes:
                commit, _, message = stash.partition(" ")
                await self._git("stash", "store", "-m", message, commit)

    async def restore_branches(self, deleted: dict[str, str]) -> None:
        for name, commit in deleted.items():
            await self._git("update-ref", _BRANCHES + name, commit, "")

    async def _find_folders(self) -> _GitFolders:
        if self._folders is None:
            output = await self._git("rev-parse", "--git-dir", "--git-common-dir", "--show-toplevel")
            own, shared, top = [(self.folder / line).resolve() for line in output.splitlines()]
            self._folders = _GitFolders(own, shared, top)
        return self._folders

    async def _read_state(self, own: Path) -> GitState:
        branch, commit, branches, staged, stashes = await asyncio.gather(
            self._git("symbolic-ref", "--quiet", "HEAD", allow_exit_1=True),
            self._git("rev-parse", "--quiet", "--verify", "HEAD", allow_exit_1=True),
            self._git("for-each-ref", "--format=%(refname:strip=2) %(objectname)", _BRANCHES),
            self._git("diff", "--cached", "--raw", "-z", "--no-abbrev", "--no-renames", "--no-relative"),
            self._git("stash", "list", "--format=%H %gs"),
        )
        operation = next((name for marker, name in OPERATIONS.items() if (own / marker).exists()), "")
        entries = []
        fields = staged.split("\0")
        for details, path in zip(fields[:-1:2], fields[1::2], strict=True):
            _, mode, _, blob, status = details.split()
            entries.append(f"{mode} {blob}\t{path}\0")
            if status == "U":
                operation = operation or "merge"
        return GitState(
            branch=branch.strip().removeprefix(_BRANCHES),
            commit=commit.strip(),
            branches=dict(line.split(" ") for line in branches.split("\n")[:-1]),
            staged="".join(entries),
            stashes=stashes.split("\n")[:-1],
            operation=operation,
        )

    async def _git(self, *arguments: str, stdin: str = "", allow_exit_1: bool = False) -> str:
        """Run the project's git without its hooks."""
        command = ["git", *SAFE_OPTIONS, "-c", f"core.hooksPath={os.devnull}", *arguments]
        environment = dict(environ()) | {"GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
        done = await run_program(command, self.folder, stdin=os.fsencode(stdin), env=environment)
        accepted_codes = (0, 1) if allow_exit_1 else (0,)
        if done.returncode not in accepted_codes:
            raise ToolError(f"git {arguments[0]} failed: {one_line(os.fsdecode(done.stderr).strip())}")
        return os.fsdecode(done.stdout)


def _object_ids(state: GitState) -> list[str]:
    """Return the commits and blobs that git must still have for this state to come back."""
    ids = [state.commit] if state.commit else []
    for entry in state.staged.split("\0"):
        # Only the modes of files and links come with a blob.
        if entry.startswith(("100", "120")):
            ids.append(entry.split()[1])
    ids.extend(stash.split()[0] for stash in state.stashes)
    return ids


def manual_undo_command(before: GitState, after: GitState, *, with_files: bool, keep_commits: bool) -> str:
    """Return the git commands with which the user can take the change back themselves."""
    if after.operation and not before.operation:
        return f"git {after.operation} --abort"
    steps = []
    if before.branch != after.branch or (not before.branch and before.commit != after.commit):
        steps.append(f"git checkout {shlex.quote(before.branch or before.commit[:12])}")
    tip = after.branches.get(before.branch)
    if before.commit and tip and tip != before.commit:
        if keep_commits:
            steps.append(f"git revert {before.commit[:12]}..{tip[:12]}")
        else:
            option = "--keep" if with_files else "--mixed"
            steps.append(f"git reset {option} {before.commit[:12]}")
    for stash in after.stashes:
        if stash not in before.stashes:
            steps.append(f"git stash apply --index {stash[:12]}")
    for stash in before.stashes:
        if stash not in after.stashes:
            steps.append(f"git stash store {stash[:12]}")
    return " && ".join(steps) or "git restore --staged ."
