"""Copies of unsaved buffers, to mount over their files."""

import asyncio
import contextlib
import hashlib
import os
import secrets
import shutil
import stat
import time
from pathlib import Path

from tenon.config.directories import make_private_dir
from tenon.core.errors import ToolError
from tenon.workspace.files import Files


class UnsavedCopies:
    """Copies unsaved buffers. Each text gets a second of its own, since build tools go by a file's time."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._times: dict[Path, int] = {}  # of each file's newest copy
        self._copies: dict[Path, Path] = {}
        self._watching: dict[Path, asyncio.Task[None]] = {}

    async def make(self, folder: Path) -> dict[Path, Path]:
        """Return a copy for each unsaved file. A buffer with no file gets none: the mount would make one."""
        copies = {}
        for buffer in self._files.stale_on_disk():
            with contextlib.suppress(ToolError, OSError):
                path = buffer.path
                snapshot = await self._files.read(path)
                if snapshot.data is not None and snapshot.text is not None:
                    data = self._files.encode(snapshot, snapshot.text)
                    copies[path] = await asyncio.to_thread(self._copy, path, data, folder)
                    if path not in self._watching:
                        self._watching[path] = asyncio.create_task(self._watch(path))
        return copies

    def close(self) -> None:
        for job in self._watching.values():
            job.cancel()

    def _copy(self, path: Path, data: bytes, folder: Path) -> Path:
        copy = make_private_dir(folder) / hashlib.sha256(os.fsencode(path) + data).hexdigest()[:16]
        earlier = self._copies.get(path)
        if copy == earlier and copy.exists():
            return copy
        if earlier:
            earlier.unlink(missing_ok=True)
        status = path.stat()
        now = time.time_ns()
        copy.write_bytes(data)
        copy.chmod(stat.S_IMODE(status.st_mode))
        self._copies[path] = copy
        self._times[path] = _after(max(status.st_mtime_ns, self._times.get(path, 0)), now)
        os.utime(copy, ns=(now, self._times[path]))
        return copy

    async def _watch(self, path: Path) -> None:
        """Touch the file if its unsaved text is given up, so that what was built from that looks older."""
        editor = self._files.editor

        def has_no_unsaved_text() -> bool:
            buffer = editor.buffer(path)
            return not (buffer and buffer.unsaved)

        await editor.wait_until(has_no_unsaved_text)
        del self._watching[path]
        with contextlib.suppress(OSError):
            self._copies.pop(path).unlink()
            if path.stat().st_mtime_ns < self._times[path]:
                os.utime(path, ns=(time.time_ns(), _after(self._times[path], time.time_ns())))
                await editor.reload([path])


class WritableBufferCopies:
    """One command's own copies of unsaved text, which it may write."""

    def __init__(self, shared: dict[Path, Path]) -> None:
        """Make private copies of the shared ones. This writes to the disk, so call it in a thread."""
        self._originals = {path: copy.read_bytes() for path, copy in shared.items()}
        self.copies = {
            path: Path(shutil.copy2(copy, copy.with_name(secrets.token_hex(8))))
            for path, copy in shared.items()
        }

    def collect(self) -> list[tuple[Path, bytes, bytes]]:
        """Remove the copies, and return each changed one's file, old bytes and new bytes."""
        changed = []
        for path, copy in self.copies.items():
            copy.chmod(0o600)
            data = copy.read_bytes()
            if data != self._originals[path]:
                changed.append((path, self._originals[path], data))
            copy.unlink()
        return changed


def _after(earlier: int, now: int) -> int:
    return max(now, (earlier // 10**9 + 1) * 10**9)
