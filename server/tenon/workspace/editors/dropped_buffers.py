"""Remembers the unsaved text that went away with a buffer or with its editor."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tenon.core.editor import Buffer, Editor

_MOST_KEPT = 50


@dataclass(frozen=True)
class DroppedBuffer:
    text: str
    time: float


class DroppedBuffers:
    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._dropped: dict[Path, DroppedBuffer] = {}

    def add(self, buffers: Sequence[Buffer]) -> None:
        for buffer in buffers:
            if buffer.unsaved:
                self._dropped.pop(buffer.path, None)
                self._dropped[buffer.path] = DroppedBuffer(buffer.text, time.time())
        for path in list(self._dropped)[:-_MOST_KEPT]:
            del self._dropped[path]

    def current(self) -> dict[Path, DroppedBuffer]:
        """Return the dropped texts, but for those that are open again, perhaps under a new name."""
        for buffer in self._editor.buffers() if self._dropped else ():
            for path, dropped in list(self._dropped.items()):
                if buffer.text == dropped.text and (buffer.path == path or not path.exists()):
                    del self._dropped[path]
        return dict(self._dropped)
