"""Tells the model what others changed in the files that it has seen."""

from pathlib import Path

from tenon.core.errors import ToolError
from tenon.tools.actions.external_diffs import FOR_ONE_FILE, show_changes
from tenon.tools.declaration import ToolContext
from tenon.workspace import disk

_FOR_ALL = 12_000  # characters


class ExternalChanges:
    def __init__(self) -> None:
        self._checked: dict[Path, tuple[object, ...]] = {}

    async def report(self, context: ToolContext) -> str:
        parts: list[str] = []
        for path, seen in list(context.seen.known.items()):
            # The stamp spares reading every file at every step.
            stamp = (seen, context.files.editor.buffer(path), disk.stamp_of(path))
            if seen.text is None or self._checked.get(path) == stamp:
                continue
            self._checked[path] = stamp
            try:
                current = (await context.files.read(path)).text
            except ToolError:
                current = None
            if current != seen.text:
                used = sum(map(len, parts))
                room = min(FOR_ONE_FILE, _FOR_ALL - used, context.budget // 4)
                parts.append(await show_changes(context, path, seen.text, current, room))
        return "\n".join(parts)
