"""A task's changes as a patch for `git apply`, byte for byte."""

import base64
import hashlib
import os
import re
import zlib

from tenon.agent.agent import Agent
from tenon.text.diffs import unified_diff
from tenon.workspace.checkpoints.changes import Content, FileChange

_REGULAR = "100644"
_CR = "\u0100"  # stands in for a carriage return, which ends no line in a patch


async def patch_for_git(agent: Agent, task_id: str | None) -> bytes:
    store = agent.workspace.store
    files = [
        (change, await store.get(change.before), await store.get(change.after))
        for change in await agent.changes(task_id)
    ]
    # Git's own headers count paths from the repository's top, so use them only where it takes them.
    extended = any(_needs_header(*file) for file in files)
    return b"".join((_header(*file) if extended else b"") + _body(*file) for file in files)


def _needs_header(change: FileChange, old: Content | None, new: Content | None) -> bool:
    modes = {_mode(one) if one else _REGULAR for one in (old, new)}
    return len(modes) > 1 or _is_binary(old, new) or _data(old) == _data(new)


def _header(change: FileChange, old: Content | None, new: Content | None) -> bytes:
    source = change.moved_from or change.path
    lines = [f"diff --git {_quoted('a/' + source)} {_quoted('b/' + change.path)}"]
    if change.moved_from:
        lines += [f"rename from {_quoted(source)}", f"rename to {_quoted(change.path)}"]
    elif new and not old:
        lines.append(f"new file mode {_mode(new)}")
    elif old and not new:
        lines.append(f"deleted file mode {_mode(old)}")
    elif old and new and _mode(old) != _mode(new):
        lines += [f"old mode {_mode(old)}", f"new mode {_mode(new)}"]
    elif _data(old) == _data(new):
        return b""
    return os.fsencode("\n".join(lines) + "\n")


def _body(change: FileChange, old: Content | None, new: Content | None) -> bytes:
    if _data(old) == _data(new):
        return b""
    if _is_binary(old, new):
        index = f"index {_blob_id(old)}..{_blob_id(new)}\nGIT binary patch\n"
        return index.encode() + _literal(_data(new)) + _literal(_data(old))
    tab = "\t" if " " in change.path else ""
    source, target = (
        _quoted(side + change.path) + tab if one else "/dev/null" for side, one in (("a/", old), ("b/", new))
    )
    before, after = (_data(one).decode("latin-1").replace("\r", _CR) for one in (old, new))
    hunks = unified_diff("", before, after).split("\n", 2)[2]
    return os.fsencode(f"--- {source}\n+++ {target}\n") + hunks.replace(_CR, "\r").encode("latin-1")


def _literal(data: bytes) -> bytes:
    packed, lines = zlib.compress(data), [b"literal %d" % len(data)]
    for start in range(0, len(packed), 52):
        piece = packed[start : start + 52]
        length = ord("A") + len(piece) - 1 if len(piece) <= 26 else ord("a") + len(piece) - 27
        lines.append(bytes([length]) + base64.b85encode(piece, pad=True))
    return b"\n".join(lines) + b"\n\n"


def _quoted(name: str) -> str:
    escaped = re.sub(r'[\x00-\x1f\x7f"\\]', lambda found: f"\\{ord(found.group()):03o}", name)
    return name if escaped == name else f'"{escaped}"'


def _blob_id(content: Content | None) -> str:
    if content is None:
        return "0" * 40
    return hashlib.sha1(b"blob %d\0" % len(content.data) + content.data, usedforsecurity=False).hexdigest()


def _mode(content: Content) -> str:
    return "120000" if content.is_link else "100755" if content.mode & 0o100 else _REGULAR


def _data(content: Content | None) -> bytes:
    return content.data if content else b""


def _is_binary(old: Content | None, new: Content | None) -> bool:
    return b"\0" in _data(old) or b"\0" in _data(new)
