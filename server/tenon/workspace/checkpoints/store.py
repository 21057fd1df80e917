"""A private git repository, with its own objects and every conversion off."""

import asyncio
import contextlib
import hashlib
import io
import os
import secrets
import shutil
import signal
import sys
import zlib
from collections.abc import AsyncIterator, Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import filelock

from tenon.config.directories import make_private_dir, project_dir
from tenon.core.client_environment import environ
from tenon.core.errors import TenonError, UsageError
from tenon.text.display import one_line
from tenon.text.encoding import EncodedText
from tenon.workspace.checkpoints.changes import FileChange, FileContent, FileVersion, blobs_of
from tenon.workspace.programs import run_program

FORMAT_VERSION = "1"
_EXPIRED = "That checkpoint has expired or was deleted, so nothing was changed. Use version control."
_BATCH = 200  # files whose versions are read ahead together
_LARGEST_READ_AHEAD = 100_000  # bytes
# Git dies so, even in `write-tree`, if another program empties a file that it is reading.
_FILE_SHRANK = -signal.SIGBUS if sys.platform != "win32" else None
_ATTEMPTS = 10
_ALTERNATES = "objects/info/alternates"
_REQUIRED_FILES = ("HEAD", "config", "version", "info/attributes")
_GITS_OWN_LOCKS = {"index": ("index.lock",), "creation": ("config.lock", "HEAD.lock")}  # by our lock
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
    size: int  # in bytes


def require_git() -> None:
    if not shutil.which("git"):
        raise UsageError("Tenon needs the git program for undo. Install git, or put it on PATH.")


class CheckpointStore:
    def __init__(self, root: Path, folder: Path | None = None) -> None:
        self.root = root
        self.folder = folder or project_dir(root) / "checkpoints"
        self._ahead: dict[str, bytes] = {}
        self._git_variables = {
            "GIT_DIR": str(self.folder),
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
        (version,) = await self.put_all([content])
        return version

    async def put_all(self, contents: Sequence[FileContent | None]) -> list[FileVersion | None]:
        if not any(contents):
            return [None] * len(contents)
        await self._get_ready()

        def store(content: FileContent | None) -> FileVersion | None:
            return FileVersion(self._write_blob([content.data]), content.mode) if content else None

        return await asyncio.to_thread(lambda: list(map(store, contents)))

    async def put_bytes(self, data: bytes) -> str:
        await self._get_ready()
        return await asyncio.to_thread(self._write_blob, [data])

    async def put_text(self, text: EncodedText, mode: int) -> FileVersion:
        await self._get_ready()
        return FileVersion(await asyncio.to_thread(self._write_blob, text), mode)

    def _write_blob(self, pieces: list[bytes] | EncodedText) -> str:
        """Write a loose object as git would, and return its id. A git process for each would be slow."""
        header = b"blob %d\0" % sum(map(len, pieces))
        digest = hashlib.sha1(header, usedforsecurity=False)
        for piece in pieces:
            digest.update(piece)
        blob = digest.hexdigest()
        path = self.folder / "objects" / blob[:2] / blob[2:]
        if _is_empty(path):
            _remove(path)  # A power cut has left it so.
        with contextlib.suppress(OSError):
            os.utime(path)  # It is there already, and expiry spares what is new.
            return blob
        draft = path.with_name(f"tmp_obj_{secrets.token_hex(6)}")  # Git prunes such leftovers.
        compressor = zlib.compressobj(1)
        try:
            path.parent.mkdir(exist_ok=True)
            with draft.open("wb") as file:
                file.writelines(map(compressor.compress, chain([header], pieces)))
                file.write(compressor.flush())
            draft.replace(path)
        except OSError as error:
            _remove(draft)
            raise self._failure(error.strerror or str(error)) from None
        return blob

    async def copy_from(self, other: "CheckpointStore", blobs: Collection[str]) -> None:
        if blobs:
            pack = await other.git("pack-objects", "--stdout", "-q", stdin=_as_lines(blobs))
            await self.git("unpack-objects", "-q", stdin=pack)

    async def borrow_index(self, other: "CheckpointStore") -> None:
        """Take over the index of another store of the same files, and read its objects where they are."""
        await self._get_ready()
        self.write_file(_ALTERNATES, f"{(other.folder / 'objects').as_posix()}\n")
        # Git trusts an entry's time only if the index is newer, so the copy keeps the time of the original.
        draft = await asyncio.to_thread(shutil.copy2, other.folder / "index", self.folder / "index.new")
        os.replace(draft, self.folder / "index")

    async def own(self, blobs: Collection[str]) -> None:
        """Copy in any of these blobs that are only borrowed, since the lender goes with its worktree."""
        if blobs and (self.folder / _ALTERNATES).exists():
            pack = str(self.folder / "objects/pack/pack")
            await self.git("pack-objects", "-q", "--window=0", pack, stdin=_as_lines(blobs))

    def remove_emptied(self) -> bool:
        """Remove the files that a power cut has left empty, and tell whether there were any."""
        paths = [self.folder / name for name in ("index", "refs/modes", "refs/kept")]
        paths += self.folder.glob("objects/*/*")
        emptied = [path for path in paths if _is_empty(path)]
        for path in emptied:
            if path.parent.name == "pack":
                # A pack and its index are of no use without each other.
                for part in path.parent.glob(f"{path.stem}.*"):
                    _remove(part)
            else:
                _remove(path)
        return bool(emptied)

    def forget_index(self) -> None:
        """Make the next recording read every file again. Call this under the index's lock."""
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
        """Yield each file's changes in turn, and spare `get` a git process for each small version."""
        for start in range(0, len(files), _BATCH):
            batch = files[start : start + _BATCH]
            blobs = blobs_of(chain.from_iterable(batch))
            if len(blobs) > 2:
                with contextlib.suppress(CheckpointError):  # `get` will say what is wrong.
                    self._ahead = await self._read_small(blobs)
            for changes in batch:
                yield changes
            self._ahead = {}

    async def _read_small(self, blobs: Iterable[str]) -> dict[str, bytes]:
        listing = await self.git("cat-file", "--batch-check", stdin=_as_lines(blobs))
        small = [info.id for info in _parse_listing(listing) if info.size <= _LARGEST_READ_AHEAD]
        output = io.BytesIO(await self.git("cat-file", "--batch", stdin=_as_lines(small)))
        contents = {}
        # Each object comes as a line like those of the listing, its bytes, and a newline.
        while header := _parse_listing(output.readline()):
            info = header[0]
            contents[info.id] = output.read(info.size)
            output.read(1)
        return contents

    async def find(self, ids: Iterable[str]) -> list[GitObjectInfo]:
        """Return the objects that the store still has, with their sizes on the disk."""
        option = "--batch-check=%(objectname) %(objecttype) %(objectsize:disk)"
        return _parse_listing(await self.git("cat-file", option, stdin=_as_lines(ids)))

    async def require(self, changes: Iterable[FileChange]) -> None:
        """Raise unless the store still has every version of these changes."""
        blobs = blobs_of(changes)
        if len(await self.find(blobs)) < len(blobs):
            raise CheckpointError(_EXPIRED)

    async def keep_only(self, ids: Iterable[str]) -> None:
        """Drop all objects but these, those in the index, and new ones, which a task may have yet to log."""
        await self._mark_kept(ids)
        await self.git("repack", "-A", "-d", "-n", "-q", "--window=0", "--unpack-unreachable=1.day.ago")
        await self.git("prune", "--expire=1.day.ago")

    async def purge(self, kept_ids: Iterable[str], *, written_before: float) -> None:
        """Do as `keep_only`, but spare no more than was written since then. Hold the index's lock."""
        await self._mark_kept(kept_ids)
        await self.git("repack", "-a", "-d", "-n", "-q", "--window=0")

        def remove_unpacked() -> None:
            # Git's own pruning counts in whole seconds.
            for path in self.folder.glob("objects/??/*"):
                with contextlib.suppress(FileNotFoundError):
                    if path.stat().st_mtime < written_before:
                        _remove(path)

        await asyncio.to_thread(remove_unpacked)

    async def _mark_kept(self, ids: Iterable[str]) -> None:
        alternates = self.folder / _ALTERNATES
        if alternates.exists() and not os.path.exists(alternates.read_bytes().rstrip(b"\n")):
            self.forget_index()  # It names objects that went with a worktree.
            alternates.unlink()
        entries = []
        for info in await self.find(ids):
            mode = "040000" if info.kind == "tree" else "100644"
            entries.append(f"{mode} {info.kind} {info.id}\t{info.id}\n")
        tree = await self.git("mktree", stdin="".join(entries).encode())
        self.write_file("refs/kept", tree.decode())

    def require_known_format(self) -> None:
        with contextlib.suppress(FileNotFoundError):
            if (self.folder / "version").read_text().strip() not in (FORMAT_VERSION, ""):
                raise CheckpointError(f"A newer Tenon wrote the checkpoints in {self.folder}. Update Tenon.")

    def write_file(self, name: str, text: str) -> None:
        """Write one of the repository's own small files, all at once."""
        path = self.folder / name
        draft = self.folder / f"{path.name}.new"
        draft.write_bytes(text.encode())
        make_private_dir(path.parent)
        draft.replace(path)

    async def git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        await self._get_ready()
        return await self._run(*arguments, stdin=stdin)

    @contextlib.asynccontextmanager
    async def locked(self, name: str = "creation") -> AsyncIterator[None]:
        """Hold a lock that excludes other tasks and other processes."""
        lock = filelock.FileLock(make_private_dir(self.folder) / f"{name}.flock", thread_local=False)
        while True:
            with contextlib.suppress(filelock.Timeout):
                lock.acquire(blocking=False)
                break
            await asyncio.sleep(0.02)
        try:
            # Whoever left git's own lock files behind is dead, or would hold ours.
            for leftover in _GITS_OWN_LOCKS.get(name, ()):
                (self.folder / leftover).unlink(missing_ok=True)
            yield
        finally:
            lock.release()

    async def _get_ready(self) -> None:
        self.require_known_format()
        if not self._is_set_up():
            await self._set_up()

    async def _set_up(self) -> None:
        async with self.locked():
            if self._is_set_up():
                return  # Someone else did it while this waited for the lock.
            for name in _REQUIRED_FILES:
                if _is_empty(self.folder / name):
                    (self.folder / name).unlink()
            await self._run("init", "--quiet", "--template=")
            self.write_file("version", f"{FORMAT_VERSION}\n")
            # The attributes are written last, so that a creation that was cut short is done again.
            self.write_file("info/attributes", _ATTRIBUTES)

    def _is_set_up(self) -> bool:
        paths = (self.folder / name for name in _REQUIRED_FILES)
        return all(path.exists() and not _is_empty(path) for path in paths)

    async def _run(self, *arguments: str, stdin: bytes = b"") -> bytes:
        settings = [part for setting in _SETTINGS for part in ("-c", setting)]
        inherited = {name: value for name, value in environ().items() if not name.startswith("GIT_")}
        # A task's checkpoints outlast its worktree.
        folder = self.root if self.root.is_dir() else self.folder
        try:
            for _ in range(_ATTEMPTS):
                done = await run_program(
                    ["git", *settings, *arguments],
                    folder,
                    stdin=stdin,
                    env=inherited | self._git_variables | {"GIT_WORK_TREE": str(folder)},
                )
                if done.returncode != _FILE_SHRANK:
                    break
                # Only those commands read the workspace that run under the index's lock.
                (self.folder / "index.lock").unlink(missing_ok=True)
        except FileNotFoundError:
            require_git()
            raise
        if done.returncode:
            raise self._failure(one_line(done.stderr.decode(errors="replace").strip(), 300))
        return done.stdout

    def _failure(self, reason: str) -> CheckpointError:
        return CheckpointError(f"Cannot keep a checkpoint in {self.folder}: {reason}. Check the free space.")


def _parse_listing(listing: bytes) -> list[GitObjectInfo]:
    """Parse the lines of `git cat-file --batch-check`, and leave out those of missing objects."""
    objects = []
    for line in listing.decode().splitlines():
        match line.split():
            case [object_id, kind, size]:
                objects.append(GitObjectInfo(object_id, kind, int(size)))
    return objects


def _as_lines(ids: Iterable[str]) -> bytes:
    return "".join(f"{object_id}\n" for object_id in ids).encode()


def _is_empty(path: Path) -> bool:
    try:
        return path.stat().st_size == 0 and not path.name.startswith("tmp_")  # Git is about to write those.
    except OSError:
        return False


def _remove(path: Path) -> None:
    with contextlib.suppress(FileNotFoundError):
        path.chmod(0o600)  # Git's objects are read-only, and Windows would not delete them.
        path.unlink()
