"""The folder's source files on disk, for following a name out of the open tabs. None of them is secret."""

import asyncio
import contextlib
import math
import os
import re
import time
from collections.abc import Callable, Coroutine, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from rapidfuzz.distance import Prefix

from tenon.core.errors import ToolError
from tenon.suggest.names.languages import language_of, module_name
from tenon.text.encoding import decode, is_binary
from tenon.workspace.bounds import Bounds
from tenon.workspace.readers.definitions import GRAMMARS
from tenon.workspace.search.ripgrep import scan, walk_options

_MOST_FILES = 50_000
_MOST_BYTES = 500_000
_KEPT_FOR = 10  # seconds, which spares a walk for each keystroke
_FIRST_WAIT = 2.0  # seconds
_IMPORT = re.compile(
    r'^[ \t]*(?:import|from|use|pub use|mod|#include|\} from)\b.*|\brequire\b.*|^\t"\S+"', re.M
)
_FOREIGN_FOLDERS = ("node_modules", "site-packages", "vendor")

Spawn = Callable[[Coroutine[Any, Any, None]], asyncio.Task[None]]


class Listing:
    """The source files that git does not ignore."""

    def __init__(self, paths: Iterable[Path] = ()) -> None:
        self.paths = list(paths)
        self._by_module: dict[str, list[Path]] = {}
        self._by_folder: dict[Path, list[Path]] = {}
        for path in self.paths:
            self._by_module.setdefault(module_name(path.as_posix()), []).append(path)
            self._by_folder.setdefault(path.parent, []).append(path)

    def imported_by(self, path: Path, text: str, typed_line: str = "") -> list[Path]:
        """Return the files that a text seems to import, and then those that it sees without an import."""
        language = language_of(path.as_posix())
        suffixes = language.suffixes if language else [path.suffix]
        modules = _words_in_imports(text) | _words_in_imports(typed_line)
        found = nearest_first([other for name in modules for other in self._by_module.get(name, ())], path)
        if language and language.shares_names_in != "file":
            found += self._by_folder.get(path.parent, ())
        return [other for other in found if other != path and other.suffix in suffixes]


class SourceFiles:
    def __init__(self, root: Path, bounds: Bounds, spawn: Spawn) -> None:
        self._root = root
        self._bounds = bounds
        self._spawn = spawn
        self._job: asyncio.Task[None] | None = None
        self._listing: Listing | None = None
        self._listed_at = -math.inf

    async def listing(self, *, may_be_old: bool = False) -> Listing:
        """Return the files. With `may_be_old`, only the first listing is waited for, and not for long."""
        if self._job is None or (self._job.done() and time.monotonic() - self._listed_at > _KEPT_FOR):
            self._job = self._spawn(self._list())
        if not may_be_old:
            await asyncio.wait([self._job])
        elif self._listing is None:
            await asyncio.wait([self._job], timeout=_FIRST_WAIT)
        return self._listing or Listing()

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

    async def _list(self) -> None:
        def collect(records: Iterator[bytes]) -> Listing:
            names = (os.fsdecode(name) for record in records for name in record.split(b"\0") if name)
            return Listing(self._root / name for name in islice(names, _MOST_FILES))

        kinds = [f"--type-add=source:*{suffix}" for suffix in GRAMMARS]
        excluded = [f"--glob=!{name}" for name in _FOREIGN_FOLDERS]
        options = await asyncio.to_thread(walk_options, self._root)
        with contextlib.suppress(ToolError):  # The folder may be gone.
            self._listing = await scan(
                ["--files", *options, *kinds, "--type=source", *excluded], self._root, collect
            )
        self._listed_at = time.monotonic()


@lru_cache(4)
def _words_in_imports(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"[\w-]+", " ".join(_IMPORT.findall(text))))


def nearest_first(paths: Sequence[Path], origin: Path) -> list[Path]:
    """Sort files by how many folders they share with another, and then by name."""

    def shared_folders(path: Path) -> int:
        return Prefix.similarity(path.parts[:-1], origin.parts[:-1])

    return sorted(paths, key=lambda path: (-shared_folders(path), path.parts))
