"""A private git repository, with its own objects and every conversion off."""

import asyncio
import contextlib
import os
import shutil
from collections.abc import AsyncIterator
from pathlib import Path

import filelock

from tenon.core.errors import TenonError, UsageError
from tenon.core.places import make_private_dir, project_dir
from tenon.core.text import one_line
from tenon.workspace.checkpoints.changes import Content, Version
from tenon.workspace.programs import run_program

_SETTINGS = (
    "core.autocrlf=false",
    "core.fsmonitor=false",
    "core.compression=1",
    "core.longpaths=true",
    "gc.auto=0",
    "safe.directory=*",
)
# These beat the project's .gitattributes.
_ATTRIBUTES = "* -text -eol -crlf -filter -ident -working-tree-encoding\n"


class CheckpointError(TenonError):
    pass


def require_git() -> None:
    if not shutil.which("git"):
        raise UsageError("Tenon needs the git program for undo. Install git, or put it on PATH.")


class Store:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.folder = project_dir(root) / "checkpoints"
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        self._environment = inherited | {
            "GIT_DIR": str(self.folder),
            "GIT_WORK_TREE": str(root),
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_LITERAL_PATHSPECS": "1",
            "LC_ALL": "C",
        }

    async def put(self, content: Content | None) -> Version | None:
        if content is None:
            return None
        blob = await self.git("hash-object", "-w", "--no-filters", "--stdin", stdin=content.data)
        return Version(blob.decode().strip(), content.mode)

    async def get(self, version: Version | None) -> Content | None:
        if version is None:
            return None
        try:
            return Content(await self.git("cat-file", "blob", version.blob), version.mode)
        except CheckpointError:
            raise CheckpointError(
                "That checkpoint has expired or was deleted. Use version control."
            ) from None

    async def git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        attributes = self.folder / "info/attributes"
        if not attributes.exists():  # written last, so that a creation that was cut short is done again
            async with self.locked():
                await self._run("init", "--quiet", "--template=", "--object-format=sha1")
                make_private_dir(attributes.parent)
                attributes.with_suffix(".new").write_text(_ATTRIBUTES)
                attributes.with_suffix(".new").replace(attributes)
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

    async def _run(self, *arguments: str, stdin: bytes = b"") -> bytes:
        settings = [part for setting in _SETTINGS for part in ("-c", setting)]
        try:
            done = await run_program(
                ["git", *settings, *arguments], self.root, stdin=stdin, env=self._environment
            )
        except FileNotFoundError:
            require_git()
            raise
        if done.returncode:
            said = one_line(done.stderr.decode(errors="replace").strip(), 300)
            raise CheckpointError(f"Cannot keep a checkpoint in {self.folder}: {said}. Check the free space.")
        return done.stdout
