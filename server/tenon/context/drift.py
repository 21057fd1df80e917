"""Tells the model what others changed in the files that it has seen."""

import asyncio
import os
from pathlib import Path

from tenon.agent.turn import Turn
from tenon.core.errors import ToolError
from tenon.text.diffs import unified_diff
from tenon.text.line_ends import with_line_end

_FOR_ONE_FILE = 4000  # characters
_FOR_ALL = 12_000


class Drift:
    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._checked: dict[Path, tuple[object, ...]] = {}

    async def report(self) -> str:
        turn, parts = self._turn, list[str]()
        for path, sight in list(turn.task.seen.known.items()):
            stamp = (sight, *self._stamp(path))
            if sight.text is None or self._checked.get(path) == stamp:
                continue
            self._checked[path] = stamp
            try:
                current = (await turn.workspace.files.read(path)).text
            except ToolError:
                current = None
            if current != sight.text:
                room = min(_FOR_ONE_FILE, _FOR_ALL - sum(map(len, parts)), turn.budget // 4)
                parts.append(await show_changes(turn, path, sight.text, current, room))
        return "\n".join(parts)

    def _stamp(self, path: Path) -> tuple[object, ...]:
        """Spares reading every file at every step. Edits never rely on it."""
        buffer = self._turn.workspace.editor.buffer(path)
        try:
            status = os.stat(path)
        except OSError:
            return (buffer,)
        return buffer, status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


async def show_changes(
    turn: Turn, path: Path, old: str | None, new: str | None, room: int = _FOR_ONE_FILE
) -> str:
    """A short diff for the model, whose next edit then starts from the new text."""
    name = turn.workspace.files.label(path)
    text, complete = f"{name} was deleted or moved, or is no longer text.", False
    if new is not None and turn.bounds.is_secret(path):
        text = f"{name} changed."
    elif new is not None:
        diff = await asyncio.to_thread(unified_diff, name, with_line_end(old or ""), with_line_end(new), 1)
        complete = len(diff) <= room
        text = diff.rstrip("\n") or f"{name} changed in its line ends only."
        if not complete:
            shown = diff[: max(room, 0)].rpartition("\n")[0]
            text = f"{shown}\n[{name} changed more than is shown. Read it again before you edit it.]".lstrip()
    turn.task.seen.show_changes(path, new, complete=complete)
    return text
