"""The folder's source files on disk, for following a name out of the open tabs. None of them is secret."""

import asyncio
import contextlib
import math
import os
import time
from collections.abc import Callable, Coroutine, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from rapidfuzz.distance import Prefix

from tenon.core.errors import ToolError
from tenon.text.encoding import decode, is_binary
from tenon.workspace.bounds import Bounds
from tenon.workspace.readers.definitions import GRAMMARS
from tenon.workspace.search.ripgrep import scan, walk_options

_MOST_FILES = 50_000
_MOST_BYTES = 500_000
_KEPT_FOR = 10  # seconds, which spares a walk for each keystroke
_FOREIGN_FOLDERS = ("node_modules", "site-packages", "vendor")

Spawn = Callable[[Coroutine[Any, Any, list[Path]]], asyncio.Task[list[Path]]]


class SourceFiles:
    def __init__(self, root: Path, bounds: Bounds, spawn: Spawn) -> None:
        self._root = root
        self._bounds = bounds
        self._spawn = spawn
        self._listing: asyncio.Task[list[Path]] | None = None
        self._listed_at = -math.inf

    async def paths(self, *, timeout: float | None = None) -> list[Path]:
        """Return the files that git does not ignore, or none if listing them outlasts the timeout."""
        listing = self._listing
        if listing is None or (listing.done() and time.monotonic() - self._listed_at > _KEPT_FOR):
            listing = self._spawn(self._list())
            self._listing = listing
        await asyncio.wait([listing], timeout=timeout)
        return listing.result() if listing.done() and not listing.cancelled() else []

    def read(self, path: Path, word: str = "") -> str | None:
        """Return a file's text if it holds the word and is not secret. Call this in a thread."""
        if self._bounds.is_secret(path):
            return None
        with contextlib.suppress(OSError):
            # A link may have taken the file's place since it was listed.
            if path.resolve() == path and path.is_file() and path.stat().st_size <= _MOST_BYTES:
                data = path.read_bytes()
                if word.encode() in data and not is_binary(data):
                    return decode(data)[0]
        return None

    async def _list(self) -> list[Path]:
        def collect(records: Iterator[bytes]) -> list[Path]:
            names = (os.fsdecode(name) for record in records for name in record.split(b"\0") if name)
            return [self._root / name for name in islice(names, _MOST_FILES)]

        kinds = [f"--type-add=source:*{suffix}" for suffix in GRAMMARS]
        excluded = [f"--glob=!{name}" for name in _FOREIGN_FOLDERS]
        options = await asyncio.to_thread(walk_options, self._root)
        try:
            return await scan(["--files", *options, *kinds, "--type=source", *excluded], self._root, collect)
        except ToolError:  # The folder is gone.
            return []
        finally:
            self._listed_at = time.monotonic()


def nearest_first(paths: Sequence[Path], origin: Path) -> list[Path]:
    """Sort files by how many folders they share with another, and then by name."""

    def shared_folders(path: Path) -> int:
        return Prefix.similarity(path.parts[:-1], origin.parts[:-1])

    return sorted(paths, key=lambda path: (-shared_folders(path), path.parts))
