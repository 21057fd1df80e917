"""Recorded changes as a patch for `git apply`, byte for byte."""

import contextlib
import os
import re
import stat
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tenon.workspace.checkpoints.changes import FileChange, FileVersion
from tenon.workspace.checkpoints.store import CheckpointStore

_BINARY = b"GIT binary patch\n"
_NO_BLOB = "0" * 40


async def git_patch(store: CheckpointStore, changes: Sequence[FileChange], folder: Path) -> bytes:
    """Return a patch whose paths count from the folder, also those that lie outside it."""
    await store.require(changes)
    changes = [
        replace(change, path=_relative(change.path, folder), moved_from=_relative(change.moved_from, folder))
        for change in changes
    ]
    files = [(change, await _hunks(store, change)) for change in changes]
    # Git's own headers count paths from the repository's top, so use them only where it needs them.
    with_headers = any(_needs_header(change, hunks) for change, hunks in files)
    parts = []
    for change, hunks in files:
        if with_headers:
            parts.append(_header(change, hunks))
        parts += [_names(change, hunks), hunks]
    return b"".join(parts)


def _relative(name: str, folder: Path) -> str:
    if os.path.isabs(name):
        with contextlib.suppress(ValueError):  # It is on another drive.
            return Path(os.path.relpath(name, folder)).as_posix()
    return name


async def _hunks(store: CheckpointStore, change: FileChange) -> bytes:
    old_blob = change.before.blob if change.before else await store.put_bytes(b"")
    new_blob = change.after.blob if change.after else await store.put_bytes(b"")
    patch = await store.git("diff", "--binary", "--histogram", old_blob, new_blob)
    start = re.search(rb"^(?:@@ |%b)" % _BINARY, patch, re.MULTILINE)
    return patch[start.start() :] if start else b""


def _needs_header(change: FileChange, hunks: bytes) -> bool:
    return _mode(change.before) != _mode(change.after) or not hunks.startswith(b"@@")


def _header(change: FileChange, hunks: bytes) -> bytes:
    old = change.before
    new = change.after
    source = change.moved_from or change.path
    lines = [f"diff --git {_quoted('a/' + source)} {_quoted('b/' + change.path)}"]
    if change.moved_from:
        lines += [f"rename from {_quoted(source)}", f"rename to {_quoted(change.path)}"]
    elif new and not old:
        lines.append(f"new file mode {_mode(new)}")
    elif old and not new:
        lines.append(f"deleted file mode {_mode(old)}")
    elif _mode(old) != _mode(new):
        lines += [f"old mode {_mode(old)}", f"new mode {_mode(new)}"]
    elif not hunks:
        return b""
    return os.fsencode("\n".join(lines) + "\n")


def _names(change: FileChange, hunks: bytes) -> bytes:
    if not hunks:
        return b""
    if hunks.startswith(_BINARY):
        old_blob = change.before.blob if change.before else _NO_BLOB
        new_blob = change.after.blob if change.after else _NO_BLOB
        return f"index {old_blob}..{new_blob}\n".encode()
    tab = "\t" if " " in change.path else ""
    source = _quoted(f"a/{change.path}") + tab if change.before else "/dev/null"
    target = _quoted(f"b/{change.path}") + tab if change.after else "/dev/null"
    return os.fsencode(f"--- {source}\n+++ {target}\n")


def _quoted(name: str) -> str:
    escaped = re.sub(r'[\x00-\x1f\x7f"\\]', lambda found: f"\\{ord(found.group()):03o}", name)
    return name if escaped == name else f'"{escaped}"'


def _mode(version: FileVersion | None) -> str:
    mode = version.mode if version else 0
    if stat.S_ISLNK(mode):
        return "120000"
    return "100755" if mode & stat.S_IXUSR else "100644"
