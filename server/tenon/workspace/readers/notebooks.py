"""A Jupyter notebook as plain cells, and edits to those carried back into its JSON. No I/O."""

import json
import re
import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from tenon.core.errors import ToolError
from tenon.text.display import shorten
from tenon.text.line_ends import with_line_end

HOW_TO_EDIT = (
    "A notebook, shown as cells. Edit it as shown. A line such as `[Cell, code]` or `[Cell, markdown]` "
    "starts a new cell, and a cell goes when its lines do."
)

_HEADING = re.compile(r"^\[(?:New )?[Cc]ell(?: (\d+))?, (code|markdown|raw)\]$\n?", re.MULTILINE)
_OUTPUT = re.compile(r"^\[Output\]$", re.MULTILINE)
# A line of a cell that looks like one of those gets a backslash in front.
_LOOK_ALIKE = r"(\\*\[(?:(?:New )?[Cc]ell(?: \d+)?, \w+|Output)\])$"
_GAP = re.compile(r"[\s,:]*")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_LONGEST_OUTPUT = 2000
_DAMAGED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
EMPTY = '{\n "cells": [],\n "metadata": {},\n "nbformat": 4,\n "nbformat_minor": 5\n}\n'


@dataclass(frozen=True)
class _Cell:
    kind: str
    source: str
    outputs: str = ""
    number: int = 0


def is_notebook(path: PurePath) -> bool:
    return path.suffix.lower() == ".ipynb"


def is_cells(text: str) -> bool:
    return bool(_HEADING.match(text.lstrip()))


def as_cells(text: str) -> str | None:
    """Return the notebook as plain cells, or None if the text is not a notebook that opens."""
    try:
        cells = [_read_cell(cell) for cell in json.loads(text)["cells"]]
    except _DAMAGED:
        return None
    lines = []
    for number, cell in enumerate(cells, 1):
        lines += [f"[Cell {number}, {cell.kind}]", _escaped(cell.source), cell.outputs]
    return "".join(f"{line}\n" for line in lines if line)


def with_cells(text: str, edited: str) -> str:
    """Return the notebook with these cells. All that was not edited keeps its bytes."""
    notebook = json.loads(text)
    start, end = next((start, end) for key, start, end in _members(text, text.index("{")) if key == "cells")
    spans = [(first, last) for _, first, last in _members(text, start)]
    old = [_read_cell(cell) for cell in notebook["cells"]]
    new = _parsed(edited)
    layout = _Layout(text)
    cells = []
    for cell, index in zip(new, _origins(old, new), strict=True):
        if cell.outputs and (index is None or cell.outputs.split() != old[index].outputs.split()):
            raise ToolError(
                "This edit failed: outputs cannot be edited.",
                advice="Put a cell's code above its `[Output]` line, and a new cell's heading below the "
                "outputs of the cell before it.",
            )
        if index is not None and old[index].kind == cell.kind:
            written = text[slice(*spans[index])]
            cells.append(written if old[index].source == cell.source else layout.with_source(written, cell))
        else:
            earlier = {} if index is None else notebook["cells"][index]
            cells.append(layout.dumps(_new_cell(cell, earlier, notebook.get("nbformat_minor", 0)), 2))
    separator = f",{layout.line(2)}"
    if not (spans and cells):
        listed = f"[{layout.line(2)}{separator.join(cells)}{layout.line(1)}]" if cells else "[]"
        return text[:start] + listed + text[end:]
    between = text[spans[0][1] : spans[1][0]] if len(spans) > 1 else separator
    return text[: spans[0][0]] + between.join(cells) + text[spans[-1][1] :]


class _Layout:
    """How the file spells its JSON."""

    def __init__(self, text: str) -> None:
        indented = re.match(r"\s*\{(\r?\n)([ \t]*)", text)
        self._line_end: str = indented[1] if indented else ""
        self._indent: str | None = indented[2] if indented else None
        self._escapes = text.isascii() and bool(re.search(r"(?<!\\)\\u(?!00[01])", text))

    def line(self, depth: int) -> str:
        return self._line_end + (self._indent or "") * depth

    def dumps(self, value: object, depth: int) -> str:
        written = json.dumps(value, ensure_ascii=self._escapes, indent=self._indent)
        return written.replace("\n", self.line(depth))

    def with_source(self, written: str, cell: _Cell) -> str:
        start, end = next((start, end) for key, start, end in _members(written, 0) if key == "source")
        before = json.loads(written[start:end])
        source = cell.source
        if "".join(before).endswith("\n"):
            source += "\n"
        value = source if isinstance(before, str) else _lines(source)
        return written[:start] + self.dumps(value, 3) + written[end:]


def _members(text: str, start: int) -> Iterator[tuple[str, int, int]]:
    """Yield the key and the span of each value in the object or array that opens at `start`."""
    decoder = json.JSONDecoder()
    key = ""
    position = _past_gap(text, start + 1)
    while text[position] not in "]}":
        if text[start] == "{":
            key, position = decoder.raw_decode(text, position)
        value_start = _past_gap(text, position)
        _, value_end = decoder.raw_decode(text, value_start)
        yield key, value_start, value_end
        position = _past_gap(text, value_end)


def _past_gap(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def _parsed(edited: str) -> list[_Cell]:
    before, *parts = _HEADING.split(with_line_end(edited))
    if before.strip():
        raise ToolError("This edit failed: a cell needs a heading above it, such as `[Cell, code]`.")
    cells = []
    for number, kind, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        first_output = _OUTPUT.search(body)
        cut = first_output.start() if first_output else len(body)
        source = re.sub(rf"(?m)^\\{_LOOK_ALIKE}", r"\1", body[:cut]).rstrip("\n")
        cells.append(_Cell(kind, source, body[cut:].rstrip("\n"), int(number or 0)))
    return cells


def _origins(old: list[_Cell], new: list[_Cell]) -> list[int | None]:
    """Return which old cell each new one is. Its text counts before its number, which a model may change."""
    origins: list[int | None] = [None] * len(new)
    free = dict(enumerate(old))
    for by_number, by_source in ((True, True), (False, True), (True, False)):
        for place, cell in enumerate(new):
            if origins[place] is not None or not cell.number:
                continue
            candidates = [cell.number - 1] if by_number else list(free)
            for index in candidates:
                if index in free and (free[index].source == cell.source or not by_source):
                    origins[place] = index
                    del free[index]
                    break
    return origins


def _new_cell(cell: _Cell, earlier: dict[str, Any], minor_version: int) -> dict[str, Any]:
    made = {"cell_type": cell.kind, "metadata": earlier.get("metadata", {}), "source": _lines(cell.source)}
    if "id" in earlier or minor_version >= 5:
        made["id"] = earlier.get("id") or secrets.token_hex(4)
    if cell.kind == "code":
        made |= {"execution_count": None, "outputs": []}
    return dict(sorted(made.items()))


def _lines(source: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", source)


def _read_cell(cell: dict[str, Any]) -> _Cell:
    if cell["cell_type"] not in ("code", "markdown", "raw"):
        raise ValueError
    outputs = (_escaped(shorten(_output(output), _LONGEST_OUTPUT)) for output in cell.get("outputs", ()))
    shown = "\n".join(f"[Output]\n{output}" for output in outputs).rstrip("\n")
    return _Cell(cell["cell_type"], _joined(cell["source"]), shown)


def _escaped(text: str) -> str:
    return re.sub(f"(?m)^{_LOOK_ALIKE}", r"\\\1", text)


def _output(output: dict[str, Any]) -> str:
    if "ename" in output:
        return _COLOUR.sub("", _joined(f"{output['ename']}: {output['evalue']}"))
    data = output.get("data", {})
    return _COLOUR.sub("", _joined(output.get("text") or data.get("text/plain") or f"({', '.join(data)})"))


def _joined(source: str | list[str]) -> str:
    # JSON can spell half of a surrogate pair, which no request can carry.
    return with_line_end("".join(source)).rstrip("\n").encode(errors="replace").decode()
