"""The user's own git repository, read and written with their settings and filters."""

import os
import stat
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from tenon.core.client_environment import environ
from tenon.core.errors import TenonError, UsageError
from tenon.text.display import one_line
from tenon.workspace.checkpoints.changes import FileContent
from tenon.workspace.checkpoints.store import require_git
from tenon.workspace.programs import names_in, run_program

# While one of these files exists, git would take any commit for the end of that work.
_UNFINISHED = {"MERGE_HEAD": "merge", "CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert"}


@dataclass(frozen=True)
class Entry:
    """A file in a commit or in the index."""

    mode: int
    blob: str


@dataclass(frozen=True)
class Repository:
    top: Path
    git_folder: Path

    @classmethod
    async def around(cls, folder: Path) -> Self:
        require_git()
        found = await run_program(["git", "rev-parse", "--show-toplevel", "--absolute-git-dir"], folder)
        if found.returncode:
            reason = one_line(found.stderr.decode(errors="replace").strip(), 300)
            raise UsageError(f"There is no git repository to commit to ({reason}). `git init` makes one.")
        top, git_folder = os.fsdecode(found.stdout).splitlines()
        return cls(Path(top).resolve(), Path(git_folder))

    async def require_no_unfinished_work(self) -> None:
        for name, work in _UNFINISHED.items():
            if (self.git_folder / name).exists():
                raise TenonError(f"A git {work} is under way. Finish or abort it, and commit then.")
        if await self.git("ls-files", "--unmerged"):
            raise TenonError("Git has files with conflicts. Resolve those, and commit then.")

    async def head(self) -> str:
        """Return the id of the current commit. Before the first commit, return that of the empty tree."""
        found = await run_program(["git", "rev-parse", "--quiet", "--verify", "HEAD"], self.top)
        output = found.stdout or await self.git("hash-object", "-t", "tree", "--stdin")
        return output.decode().strip()

    async def recent_messages(self, number: int) -> list[str]:
        command = ["git", "log", f"-{number}", "-z", "--no-merges", "--no-show-signature", "--format=%B"]
        output = (await run_program(command, self.top)).stdout
        return [message.strip() for message in output.decode(errors="replace").split("\0") if message.strip()]

    async def committed(self, commit: str) -> dict[str, Entry]:
        entries = {}
        for line in names_in(await self.git("ls-tree", "-r", "-z", commit)):
            details, _, name = line.partition("\t")
            mode, _, blob = details.split()
            entries[name] = Entry(int(mode, 8), blob)
        return entries

    async def staged(self, commit: str) -> dict[str, Entry | None]:
        """Return what the index holds, where that differs from the commit."""
        return await self._differences("diff-index", "--cached", "--ita-invisible-in-index", commit)

    async def changed_between(self, old: str, new: str) -> dict[str, Entry | None]:
        return await self._differences("diff-tree", "-r", old, new)

    async def uncommitted(self, index: Path) -> set[str]:
        """Return the files that differ from this index or are missing in it, without the ignored ones."""
        changed = await self.git("diff", "-z", "--name-only", "--no-renames", index=index)
        untracked = await self.git("ls-files", "-z", "--others", "--exclude-standard", index=index)
        return set(names_in(changed + untracked))

    async def take_back_commit(self, parent: str) -> None:
        """Move HEAD back to what `head` gave before the commit. The files and the index stay."""
        is_first = (await self.git("cat-file", "-t", parent)).strip() == b"tree"
        await self.git("update-ref", *(("-d", "HEAD") if is_first else ("HEAD", parent)))

    async def read(self, name: str, entry: Entry | None) -> FileContent | None:
        """Return a file as a checkout would write it."""
        if entry is None:
            return None
        form = ["blob"] if stat.S_ISLNK(entry.mode) else ["--filters", f"--path={name}"]
        return FileContent(await self.git("cat-file", *form, entry.blob), entry.mode)

    async def write(self, name: str, content: FileContent | None, old: Entry | None) -> Entry | None:
        """Store a file as `git add` would. `old` is what the name has held so far."""
        if content is None:
            return None
        is_verbatim = content.is_link or await self._keeps_crlf(content, old)
        form = "--no-filters" if is_verbatim else f"--path={name}"
        blob = await self.git("hash-object", "-w", form, "--stdin", stdin=content.data)
        return Entry(await self._mode_for(content, old), blob.decode().strip())

    async def update_index(self, entries: Mapping[str, Entry | None], index: Path | None = None) -> None:
        removed = [name for name, entry in entries.items() if entry is None]
        await self.git("update-index", "--force-remove", "-z", "--stdin", stdin=_joined(removed), index=index)
        lines = [f"{entry.mode:o} {entry.blob}\t{name}" for name, entry in entries.items() if entry]
        await self.git("update-index", "-z", "--index-info", stdin=_joined(lines), index=index)

    async def git(self, *arguments: str, stdin: bytes = b"", index: Path | None = None) -> bytes:
        done = await run_program(["git", *arguments], self.top, stdin=stdin, env=git_variables(index))
        if done.returncode:
            reason = one_line(done.stderr.decode(errors="replace").strip(), 300)
            raise TenonError(f"`git {arguments[0]}` failed: {reason}")
        return done.stdout

    async def _differences(self, command: str, *arguments: str) -> dict[str, Entry | None]:
        fields = list(names_in(await self.git(command, "-z", "--no-renames", *arguments)))
        entries = {}
        for details, name in zip(fields[::2], fields[1::2], strict=True):
            _, mode, _, blob, status = details.split()
            entries[name] = None if status == "D" else Entry(int(mode, 8), blob)
        return entries

    async def _keeps_crlf(self, content: FileContent, old: Entry | None) -> bool:
        """Tell whether the file was committed with CRLF, which `git add` would then not convert."""
        if old is None or b"\r\n" not in content.data:
            return False
        return b"\r\n" in await self.git("cat-file", "blob", old.blob)

    async def _mode_for(self, content: FileContent, old: Entry | None) -> int:
        if content.is_link:
            return stat.S_IFLNK
        is_executable = bool(content.mode & stat.S_IXUSR)
        if is_executable and old is None:  # On some file systems every file looks executable.
            trusts_modes = await self.git("config", "--type=bool", "--default=true", "core.fileMode")
            is_executable = trusts_modes.strip() == b"true"
        return stat.S_IFREG | (0o755 if is_executable else 0o644)


def git_variables(index: Path | None) -> dict[str, str]:
    variables = dict(environ())
    if index:
        variables["GIT_INDEX_FILE"] = str(index)
    return variables


def _joined(lines: Collection[str]) -> bytes:
    return b"".join(os.fsencode(f"{line}\0") for line in lines)
