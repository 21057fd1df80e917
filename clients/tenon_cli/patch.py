"""A task's changes as a patch for `git apply`, byte for byte."""

import os
import re
import stat

from tenon.agent.agent import Agent
from tenon.workspace.checkpoints.changes import FileChange, FileVersion
from tenon.workspace.checkpoints.store import CheckpointStore

_REGULAR = "100644"
_BINARY = b"GIT binary patch\n"


async def patch_for_git(agent: Agent, task_id: str | None) -> bytes:
    store, changes = agent.workspace.store, await agent.changes(task_id)
    await store.require(changes)
    files = [(change, await _hunks(store, change)) for change in changes]
    # Git's own headers count paths from the repository's top, so use them only where it takes them.
    extended = any(_needs_header(*file) for file in files)
    return b"".join(
        (_header(change, hunks) if extended else b"") + _names(change, hunks) + hunks
        for change, hunks in files
    )


async def _hunks(store: CheckpointStore, change: FileChange) -> bytes:
    blobs = [one.blob if one else await store.put_bytes(b"") for one in (change.before, change.after)]
    patch = await store.git("diff", "--binary", "--histogram", *blobs)
    start = re.search(rb"^(?:@@ |%b)" % _BINARY, patch, re.MULTILINE)
    return patch[start.start() :] if start else b""


def _needs_header(change: FileChange, hunks: bytes) -> bool:
    return _mode(change.before) != _mode(change.after) or not hunks.startswith(b"@@")


def _header(change: FileChange, hunks: bytes) -> bytes:
    old, new, source = change.before, change.after, change.moved_from or change.path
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
    old, new = change.before, change.after
    if hunks.startswith(_BINARY):
        return f"index {old.blob if old else '0' * 40}..{new.blob if new else '0' * 40}\n".encode()
    tab = "\t" if " " in change.path else ""
    source, target = (
        _quoted(side + change.path) + tab if one else "/dev/null" for side, one in (("a/", old), ("b/", new))
    )
    return os.fsencode(f"--- {source}\n+++ {target}\n") if hunks else b""


def _quoted(name: str) -> str:
    escaped = re.sub(r'[\x00-\x1f\x7f"\\]', lambda found: f"\\{ord(found.group()):03o}", name)
    return name if escaped == name else f'"{escaped}"'


def _mode(version: FileVersion | None) -> str:
    mode = version.mode if version else 0
    return "120000" if stat.S_ISLNK(mode) else "100755" if mode & stat.S_IXUSR else _REGULAR
