"""Tells the model what the user is working on: the code at the cursor, its problems, and the last edits."""

import asyncio
import contextlib
import hashlib
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from tenon.context.sections import Sections
from tenon.core.editor import UserEdit
from tenon.core.errors import ToolError
from tenon.core.language_servers import SourceLocation
from tenon.policy.action import Action
from tenon.policy.decide import Allow
from tenon.policy.gate import PermissionGate
from tenon.task.task import Task
from tenon.text.display import one_line, shorten
from tenon.text.line_ends import split_lines, without_line_end
from tenon.text.secrets.patterns import has_private_key
from tenon.text.secrets.redactor import Redactor
from tenon.workspace.bounds import Bounds
from tenon.workspace.diagnostics import Diagnostics
from tenon.workspace.readers.definitions import GRAMMARS, definitions
from tenon.workspace.readers.notebooks import is_notebook

_CODE_BUDGET = 2000  # characters
_EDITS_BUDGET = 1000
_LONGEST_LINE = 300
_LARGEST_FILE = 1_000_000  # Parsing and logging a larger one would hold up the request.
_NEARBY = 3  # lines on each side of a cursor that is in no definition
_MOST_PROBLEMS = 5
_MOST_EDITS = 5
_EDITS_KEY = "user edits"


@dataclass(frozen=True)
class _Excerpt:
    title: str
    extent: range  # the lines of the whole definition, from 1
    rows: dict[int, str]  # the lines that fit the budget, by their numbers

    def describe(self) -> str:
        parts = [self.title]
        for number, row in sorted(self.rows.items()):
            parts.append(f"{number} | {shorten(row, _LONGEST_LINE)}")
            if number + 1 in self.extent and number + 1 not in self.rows:
                parts.append("…")
        return "\n".join(parts)


class CursorContext:
    def __init__(self, task: Task, bounds: Bounds, gate: PermissionGate) -> None:
        self._task = task
        self._bounds = bounds
        self._gate = gate
        # The user types in the project's own folder, even while the task has a worktree.
        self._files = task.workspace.original.files

    async def add_to(self, sections: Sections, budget: int) -> None:
        await self._add_edits(sections, min(_EDITS_BUDGET, budget // 8))
        cursor = self._files.editor.view().cursor
        if cursor and await self._may_show(cursor.path):
            with contextlib.suppress(ToolError):  # The file may be binary, or gone.
                await self._add_code(sections, cursor, min(_CODE_BUDGET, budget // 4))

    async def _may_show(self, path: Path) -> bool:
        """Tell whether the model could read the file unasked. The user did not attach it."""
        bounds = self._bounds.original
        # The editor may have opened it through a link that has a secret file's name.
        opened_as = Path(unquote(urlsplit(self._files.editor.uri(path)).path))
        if is_notebook(path) or bounds.concern(path, writing=False):
            return False
        if opened_as != path and bounds.is_secret(opened_as):
            return False
        return await self._gate.verdict(Action("read", "", (self._bounds.in_worktree(path),))) == Allow()

    async def _add_code(self, sections: Sections, cursor: SourceLocation, room: int) -> None:
        task = self._task
        text = await self._files.text(cursor.path)
        path = self._bounds.in_worktree(cursor.path)
        if len(text) > _LARGEST_FILE:
            return
        if path != cursor.path and not task.checkout and await task.workspace.files.text(path) != text:
            return  # The cursor's line means something else in the worktree.
        await task.workspace.original.secrets.refresh()
        name = one_line(self._files.label(cursor.path), 1000)
        excerpt = await asyncio.to_thread(_excerpt_at, cursor, name, text, task.redactor, room)
        if excerpt is None:
            return

        unseen = [number for number in excerpt.rows if not task.seen.has_shown(path, text, number)]
        if unseen:
            sections.add_if_changed("Code at the Cursor", excerpt.describe())
        for number in unseen:
            if len(excerpt.rows[number]) <= _LONGEST_LINE:
                task.seen.show(path, text, (number, number))
        diagnostics = Diagnostics(self._files, self._bounds.original)
        problems = diagnostics.within(cursor.path, excerpt.extent, _MOST_PROBLEMS, task.redactor)
        sections.add_if_changed("Problems at the Cursor", problems)

    async def _add_edits(self, sections: Sections, room: int) -> None:
        task = self._task
        edits = [edit for edit in self._files.editor.user_edits() if await self._may_show(edit.path)]
        edits = edits[-_MOST_EDITS:]
        told = sections.recall(_EDITS_KEY).split()
        new_edits = [edit for edit in edits if _digest(edit) not in told]
        if not new_edits:
            return
        sections.digests[_EDITS_KEY] = " ".join(map(_digest, edits))
        await task.workspace.original.secrets.refresh()
        parts: list[str] = []
        for edit in reversed(new_edits):
            # This message already has the diff of a file that the model had seen.
            has_diff = task.seen.after_next_request(edit.path) != task.seen.get(edit.path)
            if has_diff or self._may_hold_a_secret(edit):
                continue
            part = self._describe(edit)
            room -= len(part)
            if room < 0:
                break
            parts.insert(0, part)
        sections.add("The User's Last Edits", "\n".join(parts))

    def _may_hold_a_secret(self, edit: UserEdit) -> bool:
        """An edit within a secret leaves text that is no longer recognised, so it is not shown at all."""
        buffer = self._files.editor.buffer(edit.path)
        if buffer and has_private_key(buffer.text):
            return True
        return any(self._task.redactor.secrets_in("".join(lines)) for lines in (edit.old, edit.new))

    def _describe(self, edit: UserEdit) -> str:
        rows = [f"{one_line(self._files.label(edit.path), 1000)}:{edit.line}"]
        rows += [f"-{without_line_end(line)}" for line in edit.old]
        rows += [f"+{without_line_end(line)}" for line in edit.new]
        return "\n".join(rows)


def _digest(edit: UserEdit) -> str:
    return hashlib.sha256(ascii((edit.path, edit.old, edit.new)).encode()).hexdigest()[:8]


def _excerpt_at(
    cursor: SourceLocation, name: str, text: str, redactor: Redactor, room: int
) -> _Excerpt | None:
    """Return the innermost definition at the cursor, or else the lines near it. Call this in a thread."""
    lines = [without_line_end(line) for line in split_lines(redactor.hide(text))]
    grammar = GRAMMARS.get(cursor.path.suffix.lower())
    in_file = definitions(text, grammar) if grammar else []
    around = [definition for definition in in_file if definition.first <= cursor.line <= definition.last]
    if around:
        first = around[-1].first
        last = around[-1].last
        title = f"{name}, in {one_line('.'.join(around[-1].names))}"
    else:
        first = max(cursor.line - _NEARBY, 1)
        last = cursor.line + _NEARBY
        title = name
    extent = range(first, min(last, len(lines)) + 1)
    if not extent:
        return None

    # Of a long definition, the first line and those nearest to the cursor are shown.
    rows: dict[int, str] = {}
    for number in (first, *sorted(extent[1:], key=lambda number: abs(number - cursor.line))):
        room -= len(f"{number} | \n") + min(len(lines[number - 1]), _LONGEST_LINE)
        if room < 0:
            break
        rows[number] = lines[number - 1]
    return _Excerpt(title, extent, rows)
