"""Tenon's own files, which an upgrade may replace while the server runs."""

import contextlib
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType

import tenon
from tenon.ipc.address import build_id, source_files


class Installation:
    def __init__(self) -> None:
        self._stamp = _stamp()
        self._build = build_id()
        self._last_seen_build = self._build
        self._sources = {Path(name): Path(name).read_bytes() for name in source_files()}

    def pin_modules(self) -> None:
        """Make every later import of Tenon's modules give the code of this build.

        Importing them all now would do the same, but would also load the SDK of every provider.
        """
        sys.meta_path.insert(0, self)

    def is_replaced(self) -> bool:
        """Tell whether another build has been installed here, and has not changed since the last call."""
        stamp = _stamp()
        if stamp is None or stamp == self._stamp:
            return False
        build = build_id()
        has_settled = build == self._last_seen_build
        self._last_seen_build = build
        if has_settled and build == self._build:
            self._stamp = stamp  # The same build was installed again.
        return has_settled and build != self._build

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """Find one of Tenon's modules. Python's import system calls this."""
        if not name.startswith("tenon."):
            return None
        stem = Path(tenon.__file__).parent.joinpath(*name.split(".")[1:])
        for file in (stem / "__init__.py", stem.with_suffix(".py")):
            if file in self._sources:
                loader = _PinnedLoader(name, str(file), self._sources[file])
                return spec_from_file_location(name, file, loader=loader)
        return None


class _PinnedLoader(SourceFileLoader):
    def __init__(self, name: str, path: str, source: bytes) -> None:
        super().__init__(name, path)
        self._source = source

    def get_code(self, fullname: str) -> CodeType | None:
        with contextlib.suppress(OSError):
            if Path(self.path).read_bytes() == self._source:
                return super().get_code(fullname)  # This can use the cached bytecode.
        return compile(self._source, self.path, "exec", dont_inherit=True)


def _stamp() -> tuple[int, int] | None:
    """Return a value that every installer changes, and that is cheap enough to take every few seconds."""
    try:
        status = os.stat(tenon.__file__)
    except OSError:
        return None
    return status.st_ino, status.st_ctime_ns
