"""Keeps a workspace's redactor up to date with the secrets in its files, variables and keys."""

import asyncio
import contextlib
import os
import stat
import time
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from tenon.config.directories import config_dir
from tenon.config.key_store import fetched_keys, known_keys
from tenon.config.logs import hide_in_log
from tenon.config.redaction_key import redaction_key
from tenon.config.store import read_text
from tenon.core.client_environment import Fingerprint, all_environments, fingerprint
from tenon.core.editor import Buffer, Editor
from tenon.core.errors import UsageError
from tenon.text.secrets.redactor import Redactor
from tenon.text.secrets.values import in_secret_file, in_settings, in_variables
from tenon.workspace.bounds import Bounds
from tenon.workspace.editors.sender import current_sender
from tenon.workspace.sandbox.secrets import SecretFileScanner
from tenon.workspace.secret_names import is_secret_file, is_settings_file
from tenon.workspace.secrets.output_scanner import printed_secrets

_LARGEST_FILE = 256 * 1024  # bytes
_LARGEST_NAMED = 8 * 2**20  # bytes of a file whose name says that it is secret, such as terraform.tfstate
_MOST_FILES = 500  # settings files, and files that only an ignore rule makes secret; the shallowest first
_MOST_NAMED = 5000
_MOST_LISTED = 500  # files, and folders, in a folder that is secret as a whole
_MOST_IN_A_FOLDER = 50  # files there whose names are not secret
_NEARBY_NAMES = 1000  # looked at before a turn's first request
_MOST_CHECKED = 100  # folders, and files, whose times are read on the event loop
_MOST_NAMES = 300_000
_REST_FACTOR = 30  # how many times as long as a scan took it counts as current
_LONGEST_REST = 2.0  # seconds
_CODE_SUFFIXES = frozenset({".js", ".mjs", ".cjs", ".ts", ".map", ".css", ".html", ".svg", ".lock", ".py"})


class SecretSources:
    def __init__(self, root: Path, editor: Editor, original: "SecretSources | None" = None) -> None:
        """A worktree lacks the project's ignored files, whose secrets it hides too, through `original`."""
        self.redactor: Redactor = original.redactor if original else Redactor(redaction_key())
        self._original = original
        self.bounds: Bounds | None = None  # as of the latest turn or suggestion
        self._unread: list[Path] = []  # the sources that are beyond the limits
        self._reported: set[Path] = set()
        self._root = root
        self._editor = editor
        self._scanner = SecretFileScanner()
        # The keys are each file, and whether it was read as secret.
        self._versions: dict[tuple[Path, bool], object] = {}
        self._environments: set[Fingerprint] = set()  # those that have been read
        self._has_read_the_users_own = False
        self._scan: asyncio.Task[None] | None = None
        self._scanned: tuple[Bounds, list[Buffer]] | None = None
        self._has_secret_folders = False  # The scanner does not follow what comes and goes in those.
        self._current_until = 0.0
        if not original:
            hide_in_log(self.redactor)

    def add_keys(self, keys: Iterable[str]) -> None:
        self.redactor.learn(in_variables(("API_KEY", key) for key in keys))

    def cover(self, bounds: Bounds) -> None:
        """Look for secrets within these bounds. Another client's folders stay in, since its turn may run."""
        if self._original:
            self._original.cover(bounds.original)
        earlier = self.bounds.folders if self.bounds else ()
        missing = [folder for folder in earlier if folder not in bounds.folders]
        if not set(bounds.folders) <= set(earlier):
            self._current_until = 0  # The last scan did not see the new folder.
        self.bounds = bounds
        if missing:
            with contextlib.suppress(UsageError):  # That client's own turn reports its damaged ignore file.
                self.bounds = self._bounds_with([*bounds.folders[1:], *missing])

    async def read_nearby(self) -> None:
        """Read the sources that are quick to find: all but the deeper folders of a large project."""
        if self._original:
            await self._original.read_nearby()
        # Undo must work even with a damaged ignore file, and a turn reports that itself.
        with contextlib.suppress(UsageError):
            sender = current_sender()
            folders = [*self._editor.folders().values(), *(sender.other_folders if sender else ())]
            bounds = self._bounds_with(list(dict.fromkeys(folders)))
            self.bounds = self.bounds or bounds
            await asyncio.to_thread(self._read_nearby, bounds, self._unsaved())

    def scan_ahead(self) -> None:
        """Begin the first scan of the whole workspace, for while the model is writing."""
        if self._original:
            self._original.scan_ahead()
        if self._scan is None:
            self._start_scan()

    async def refresh(self, *, after_changes: bool = False) -> None:
        """Read all the sources that have changed. A large project is not scanned twice in a moment."""
        if self._original:
            await self._original.refresh(after_changes=after_changes)
        self.add_keys(fetched_keys())  # A suggestion may just have opened the keychain.
        self._read_variables()  # A client may just have come.
        if self._scan and not self._scan.done():
            await asyncio.shield(self._scan)
        is_due = after_changes or time.monotonic() >= self._current_until
        if is_due and not self._is_surely_current():
            await asyncio.shield(self._start_scan())

    def newly_unread(self) -> list[Path]:
        """Return the files and folders that are beyond the limits. Each is returned only once."""
        new = [path for path in self._unread if path not in self._reported]
        self._reported.update(new)
        return [*new, *(self._original.newly_unread() if self._original else ())]

    def read_output(self, command: str, output: str) -> None:
        """Learn the values of secret files that a command has printed. Call this in a thread."""

        def is_secret(name: str) -> bool:
            return bool(self.bounds and self.bounds.is_secret(self._root / name) and _holds_values(name))

        for values in printed_secrets(command, output, is_secret, is_settings_file):
            self.redactor.learn(values)

    async def close(self) -> None:
        if self._scan:
            self._scan.cancel()
            await asyncio.wait([self._scan])

    def _bounds_with(self, other_folders: list[Path]) -> Bounds:
        project_root = self._original._root if self._original else None
        return Bounds(self._root, other_folders, project_root=project_root)

    def _is_surely_current(self) -> bool:
        """Tell whether no source has changed. In a small project, looking costs less than a thread does."""
        if self._scan is None or not self._scan.done() or self._scanned != (self.bounds, self._unsaved()):
            return False
        if self._has_secret_folders or len(self._versions) > _MOST_CHECKED:
            return False
        if not self._scanner.is_surely_current(_MOST_CHECKED):
            return False
        return all(_version(path) == version for (path, _), version in list(self._versions.items()))

    def _unsaved(self) -> list[Buffer]:
        return [
            buffer
            for buffer in self._editor.buffers()
            if buffer.unsaved and len(buffer.text) <= _size_limit(buffer.path)
        ]

    def _start_scan(self) -> asyncio.Task[None]:
        if self._scan is None or self._scan.done():
            assert self.bounds
            self._scanned = (self.bounds, self._unsaved())
            self._scan = asyncio.create_task(asyncio.to_thread(self._read_all, *self._scanned))
        return self._scan

    def _read_nearby(self, bounds: Bounds, buffers: list[Buffer]) -> None:
        self._read_the_users_own()
        self._read_workspace(SecretFileScanner(), bounds, buffers, _NEARBY_NAMES)

    def _read_all(self, bounds: Bounds, buffers: list[Buffer]) -> None:
        started = time.monotonic()
        if not self._has_read_the_users_own:
            self._read_the_users_own()
        if self._read_workspace(self._scanner, bounds, buffers, _MOST_NAMES) > _NEARBY_NAMES:
            now = time.monotonic()
            self._current_until = now + min((now - started) * _REST_FACTOR, _LONGEST_REST)

    def _read_variables(self) -> None:
        """Learn the secrets of every client, since a file or a process may show them to any turn."""
        current = set(map(fingerprint, all_environments()))
        for variables in current - self._environments:
            self.redactor.learn(in_variables(sorted(variables)))
        self._environments = current

    def _read_the_users_own(self) -> None:
        self.add_keys(list(self._editor.keys.values()))
        self._read_variables()
        self._has_read_the_users_own = True
        with contextlib.suppress(UsageError):
            self.add_keys(known_keys())
        for name in ("config.toml", "mcp.json"):
            self._read_file(config_dir() / name, is_secret=False)
        home = Path.home()
        with contextlib.suppress(OSError):
            for name in (".aws/credentials", *filter(is_secret_file, os.listdir(home))):
                self._read_file(home / name, is_secret=True)

    def _read_workspace(
        self, scanner: SecretFileScanner, bounds: Bounds, buffers: list[Buffer], most: int
    ) -> int:
        """Read the workspace's sources, and return how many names were looked at."""
        found = scanner.scan(bounds, [*bounds.folders, bounds.project[0]], most_names=most)
        unread = self._read_secret_places(found.hidden)
        settings = [*found.settings[:_MOST_FILES], *(git / "config" for git in found.repositories)]
        too_large = self._read_files(settings, is_secret=False)
        self._unread = [*unread, *too_large, *found.settings[_MOST_FILES:]]
        for buffer in buffers:
            self._read_buffer(buffer, bounds)
        return found.names

    def _read_secret_places(self, places: list[Path]) -> list[Path]:
        """Read the files at these places, and return the files and folders that are beyond the limits."""
        # An ignore file may cover thousands of files, which must not crowd out `.env`.
        named: list[Path] = []
        others: list[Path] = []
        unread: list[Path] = []
        for index, place in enumerate(sorted(places, key=lambda path: not is_secret_file(path.name))):
            if max(index, len(others)) > _MOST_FILES and not is_secret_file(place.name):
                if _holds_values(place.name):
                    unread.append(place)
                continue
            self._has_secret_folders |= os.path.isdir(place)
            files, is_whole = _files_at(place)
            named += [file for file in files if is_secret_file(file.name)]
            rest = [file for file in files if not is_secret_file(file.name)]
            others += rest[:_MOST_IN_A_FOLDER]
            if not is_whole or len(rest) > _MOST_IN_A_FOLDER:
                unread.append(place)
        too_large = self._read_files([*named[:_MOST_NAMED], *others[:_MOST_FILES]], is_secret=True)
        return [*unread, *too_large, *named[_MOST_NAMED:], *others[_MOST_FILES:]]

    def _read_files(self, paths: list[Path], *, is_secret: bool) -> list[Path]:
        """Read the files, and return those that are too large."""
        for path in paths:
            self._read_file(path, is_secret=is_secret)
        return [path for path in paths if self._versions[path, is_secret] is None and os.path.isfile(path)]

    def _read_file(self, path: Path, *, is_secret: bool) -> None:
        version = _version(path)
        if version != self._versions.get((path, is_secret), ()):
            with contextlib.suppress(OSError):
                if version:
                    self._learn(path, read_text(path), is_secret=is_secret)
            self._versions[path, is_secret] = version

    def _read_buffer(self, buffer: Buffer, bounds: Bounds) -> None:
        is_secret = bounds.is_secret(buffer.path) and _holds_values(buffer.path.name)
        if is_secret or is_settings_file(str(buffer.path)):
            self._learn(buffer.path, buffer.text, is_secret=is_secret)

    def _learn(self, path: Path, text: str, *, is_secret: bool) -> None:
        if "\0" not in text:
            self.redactor.learn(in_secret_file(path.name, text) if is_secret else in_settings(text))


def _version(path: Path) -> tuple[int, int, int] | None:
    """Return what changes with the file's text, or None if it is no file that is worth reading."""
    try:
        status = path.stat()
    except OSError:
        return None
    if not stat.S_ISREG(status.st_mode) or status.st_size > _size_limit(path):
        return None
    return status.st_ctime_ns, status.st_mtime_ns, status.st_size


def _size_limit(path: Path) -> int:
    return _LARGEST_NAMED if is_secret_file(path.name) else _LARGEST_FILE


def _holds_values(name: str) -> bool:
    """Tell whether a secret file holds values. Ignore files also list code, such as build output."""
    base, suffix = os.path.splitext(name)
    if suffix not in _CODE_SUFFIXES:
        return True
    return any(word in base.lower() for word in ("secret", "settings", "config"))


def _files_at(place: Path) -> tuple[list[Path], bool]:
    """Return the files at a secret place that may hold values, and whether all of it was listed."""
    if not os.path.isdir(place):
        return ([place] if _holds_values(place.name) else []), True
    folders = os.walk(place)
    paths = (Path(folder, name) for folder, _, names in islice(folders, _MOST_LISTED) for name in names)
    listed = list(islice(paths, _MOST_LISTED))
    is_whole = len(listed) < _MOST_LISTED and next(folders, None) is None
    return [path for path in listed if _holds_values(path.name)], is_whole
