"""A private git repository, with its own objects and every conversion off."""

import asyncio
import contextlib
import io
import os
import shutil
import signal
import sys
from collections.abc import AsyncIterator, Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import filelock

from tenon.config.directories import make_private_dir, project_dir
from tenon.core.errors import TenonError, UsageError
from tenon.text.display import one_line
from tenon.workspace.checkpoints.changes import FileChange, FileContent, FileVersion
from tenon.workspace.programs import run_program

FORMAT_VERSION = "1"
_EXPIRED = "That checkpoint has expired or was deleted, so nothing was changed. Use version control."
_BATCH = 200  # files whose versions are read ahead together
_SMALL = 100_000  # bytes
# Git dies so, even in `write-tree`, if another program empties a file that it is reading.
_FILE_SHRANK = -signal.SIGBUS if sys.platform != "win32" else None
_ATTEMPTS = 10
_SET_UP = ("HEAD", "config", "version", "info/attributes")
_SETTINGS = (
    "core.autocrlf=false",
    "core.fsmonitor=false",
    "core.compression=1",
    "core.longpaths=true",
    "gc.auto=0",
    "repack.writeBitmaps=false",
    "safe.directory=*",
)
# These beat the project's .gitattributes.
_ATTRIBUTES = "* -text -eol -crlf -filter -ident -working-tree-encoding\n"


class CheckpointError(TenonError):
    pass


@dataclass(frozen=True)
class GitObjectInfo:
    id: str
    kind: str  # "blob" or "tree"
    size: int  # on the disk


def require_git() -> None:
    if not shutil.which("git"):
        raise UsageError("Tenon needs the git program for undo. Install git, or put it on PATH.")


class CheckpointStore:
    def __init__(self, root: Path, folder: Path | None = None) -> None:
        self.root = root
        self.folder = folder or project_dir(root) / "checkpoints"
        self._ahead: dict[str, bytes] = {}
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        self._environment = inherited | {
            "GIT_DIR": str(self.folder),
            "GIT_WORK_TREE": str(root),
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_DEFAULT_HASH": "sha1",
            "GIT_DEFAULT_REF_FORMAT": "files",
            "GIT_LITERAL_PATHSPECS": "1",
            "LC_ALL": "C",
            # Or glibc returns zlib's buffers to the system after each file, which quadruples git's time.
            "MALLOC_TOP_PAD_": str(4 * 2**20),
        }

    async def put(self, content: FileContent | None) -> FileVersion | None:
        if content is None:
            return None
        return FileVersion(await self.put_bytes(content.data), content.mode)

    async def put_bytes(self, data: bytes) -> str:
        blob = (await self.git("hash-object", "-w", "--no-filters", "--stdin", stdin=data)).decode().strip()
        if _is_empty(loose := self.folder / "objects" / blob[:2] / blob[2:]):  # Git takes it for written.
            _remove(loose)
            return await self.put_bytes(data)
        return blob

    async def copy_from(self, other: "CheckpointStore", blobs: Collection[str]) -> None:
        if blobs:
            pack = await other.git("pack-objects", "--stdout", "-q", stdin="\n".join([*blobs, ""]).encode())
            await self.git("unpack-objects", "-q", stdin=pack)

    def remove_emptied(self) -> bool:
        """A power cut leaves the newest files empty. Tells whether there were any."""
        own = [self.folder / name for name in ("index", "refs/modes", "refs/kept")]
        emptied = list(filter(_is_empty, [*own, *self.folder.glob("objects/*/*")]))
        for path in emptied:
            for part in path.parent.glob(f"{path.stem}.*") if path.parent.name == "pack" else [path]:
                _remove(part)
        return bool(emptied)

    def forget_index(self) -> None:
        """The next recording reads every file again. Call it under the index's lock."""
        for name in ("index", "refs/modes"):
            (self.folder / name).unlink(missing_ok=True)

    async def get(self, version: FileVersion | None) -> FileContent | None:
        if version is None:
            return None
        self.require_known_format()
        if version.blob in self._ahead:
            return FileContent(self._ahead[version.blob], version.mode)
        try:
            return FileContent(await self.git("cat-file", "blob", version.blob), version.mode)
        except CheckpointError:
            raise CheckpointError(_EXPIRED) from None

    async def reading_ahead(self, files: Sequence[list[FileChange]]) -> AsyncIterator[list[FileChange]]:
        """Gives each file's changes in turn, and spares `get` a git process for each small version."""
        for start in range(0, len(files), _BATCH):
            batch = files[start : start + _BATCH]
            versions = (one for own in batch for change in own for one in (change.before, change.after))
            if len(blobs := {one.blob for one in versions if one}) > 2:
                with contextlib.suppress(CheckpointError):  # `get` will say what is wrong.
                    self._ahead = await self._read_small(blobs)
            for own in batch:
                yield own
            self._ahead = {}

    async def _read_small(self, blobs: Iterable[str]) -> dict[str, bytes]:
        listing = await self.git("cat-file", "--batch-check", stdin="\n".join([*blobs, ""]).encode())
        rows = map(bytes.split, listing.splitlines())
        small = b"".join(row[0] + b"\n" for row in rows if len(row) == 3 and int(row[2]) <= _SMALL)
        output, found = io.BytesIO(await self.git("cat-file", "--batch", stdin=small)), {}
        while len(row := output.readline().split()) == 3:
            found[row[0].decode()] = output.read(int(row[2]) + 1)[:-1]
        return found

    async def find(self, ids: Iterable[str]) -> list[GitObjectInfo]:
        """Those that are still here."""
        listing = await self.git(
            "cat-file",
            "--batch-check=%(objectname) %(objecttype) %(objectsize:disk)",
            stdin="".join(f"{one}\n" for one in ids).encode(),
        )
        rows = map(str.split, listing.decode().splitlines())
        return [GitObjectInfo(row[0], row[1], int(row[2])) for row in rows if len(row) == 3]

    async def require(self, changes: Iterable[FileChange]) -> None:
        blobs = {one.blob for change in changes for one in (change.before, change.after) if one}
        if len(await self.find(blobs)) < len(blobs):
            raise CheckpointError(_EXPIRED)

    async def keep_only(self, ids: Iterable[str]) -> None:
        """What the index holds stays too, and so does what is new: its task may not have logged it yet."""
        entries = "".join(
            f"{'040000' if one.kind == 'tree' else '100644'} {one.kind} {one.id}\t{one.id}\n"
            for one in await self.find(ids)
        )
        self.write_file("refs/kept", (await self.git("mktree", stdin=entries.encode())).decode())
        await self.git("repack", "-A", "-d", "-n", "-q", "--window=0", "--unpack-unreachable=1.day.ago")
        await self.git("prune", "--expire=1.day.ago")

    def require_known_format(self) -> None:
        with contextlib.suppress(FileNotFoundError):
            if (self.folder / "version").read_text().strip() not in (FORMAT_VERSION, ""):
                raise CheckpointError(f"A newer Tenon wrote the checkpoints in {self.folder}. Update Tenon.")

    def write_file(self, name: str, text: str) -> None:
        """One of the repository's own small files, all at once."""
        draft = self.folder / f"{Path(name).name}.new"
        draft.write_bytes(text.encode())
        draft.replace(make_private_dir((self.folder / name).parent) / Path(name).name)

    async def git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        self.require_known_format()
        if not self._is_set_up():
            async with self.locked():
                if not self._is_set_up():
                    for path in filter(_is_empty, (self.folder / name for name in _SET_UP)):
                        path.unlink()
                    await self._run("init", "--quiet", "--template=")
                    self.write_file("version", f"{FORMAT_VERSION}\n")
                    self.write_file("info/attributes", _ATTRIBUTES)
        return await self._run(*arguments, stdin=stdin)

    @contextlib.asynccontextmanager
    async def locked(self, name: str = "creation") -> AsyncIterator[None]:
        """Excludes other tasks and other processes."""
        lock = filelock.FileLock(make_private_dir(self.folder) / f"{name}.flock", thread_local=False)
        while True:
            with contextlib.suppress(filelock.Timeout):
                lock.acquire(blocking=False)
                break
            await asyncio.sleep(0.02)
        try:
            # Whoever left git's own lock files behind is dead, or would hold ours.
            for leftover in ("index.lock",) if name == "index" else ("config.lock", "HEAD.lock"):
                (self.folder / leftover).unlink(missing_ok=True)
            yield
        finally:
            lock.release()

    def _is_set_up(self) -> bool:
        """The attributes are written last, so that a creation that was cut short is done again."""
        return all(path.exists() and not _is_empty(path) for path in map(self.folder.joinpath, _SET_UP))

    async def _run(self, *arguments: str, stdin: bytes = b"") -> bytes:
        settings = [part for setting in _SETTINGS for part in ("-c", setting)]
        try:
            for _ in range(_ATTEMPTS):
                done = await run_program(
                    ["git", *settings, *arguments], self.root, stdin=stdin, env=self._environment
                )
                if done.returncode != _FILE_SHRANK:
                    break
                # Only those commands read the workspace that run under the index's lock.
                (self.folder / "index.lock").unlink(missing_ok=True)
        except FileNotFoundError:
            require_git()
            raise
        if done.returncode:
            said = one_line(done.stderr.decode(errors="replace").strip(), 300)
            raise CheckpointError(f"Cannot keep a checkpoint in {self.folder}: {said}. Check the free space.")
        return done.stdout


def _is_empty(path: Path) -> bool:
    try:
        return path.stat().st_size == 0 and not path.name.startswith("tmp_")  # Git is about to write those.
    except OSError:
        return False


def _remove(path: Path) -> None:
    with contextlib.suppress(FileNotFoundError):
        path.chmod(0o600)  # Git's objects are read-only, and Windows would not delete them.
        path.unlink()
