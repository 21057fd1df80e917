"""A Jupyter notebook as cells, each with its place in the JSON so that it can be edited."""

import json
import re
from collections.abc import Iterator
from typing import Any

from tenon.text.display import shorten

_CELLS = re.compile(r'"cells"\s*:\s*\[\s*')
_BETWEEN = re.compile(r"\s*,?\s*")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_LONGEST_OUTPUT = 2000
_HEAD = "To edit a cell, read its JSON with start_line and end_line, then use replace_in_file on that."
_CUT = "(Cut here. To go on in the JSON, use read_file with start_line={}.)"


def notebook_cells(text: str, budget: int) -> str | None:
    """None if the text is not a valid notebook."""
    parts = [_HEAD]
    room = budget - len(_HEAD) - len(_CUT) - 20
    try:
        for number, (cell, first, last) in enumerate(_cells(text), 1):
            part = f"\n[Cell {number}, {cell['cell_type']}, JSON lines {first}-{last}]\n"
            part += _joined(cell["source"])
            for output in cell.get("outputs", ()):
                part += f"\n[Output]\n{shorten(_output(output), _LONGEST_OUTPUT)}"
            if len(part) >= room:
                return "\n".join([*parts, part[: max(room, 0)], _CUT.format(first)])
            parts.append(part)
            room -= len(part) + 1
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
    return "\n".join(parts) if len(parts) > 1 else None


def _cells(text: str) -> Iterator[tuple[Any, int, int]]:
    decoder, gap, line = json.JSONDecoder(), _CELLS.search(text), 1
    end = 0
    while gap and text[gap.end()] != "]":
        first = line + text.count("\n", end, gap.end())
        cell, end = decoder.raw_decode(text, gap.end())
        line = first + text.count("\n", gap.end(), end)
        yield cell, first, line
        gap = _BETWEEN.match(text, end)


def _output(output: dict[str, Any]) -> str:
    if "ename" in output:
        return _COLOUR.sub("", f"{output['ename']}: {output['evalue']}")
    data = output.get("data", {})
    return _COLOUR.sub("", _joined(output.get("text") or data.get("text/plain") or f"({', '.join(data)})"))


def _joined(source: str | list[str]) -> str:
    # JSON can spell half of a surrogate pair, which no request can carry.
    return "".join(source).rstrip("\n").encode(errors="replace").decode()
