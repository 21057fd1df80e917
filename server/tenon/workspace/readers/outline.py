"""The outline that stands for a large file: its definitions, or its Markdown headings."""

import re
from pathlib import PurePath

from tenon.text.display import one_line, shorten
from tenon.text.line_ends import with_line_end
from tenon.text.secrets.redactor import Redactor
from tenon.workspace.readers.definitions import GRAMMARS, MOST_CHARACTERS, Definition, definitions

_HEADING = re.compile(r"#{1,3} ")
_FENCES = ("```", "~~~")


def outline(path: PurePath, text: str, room: int, redactor: Redactor) -> str:
    """Return the outline, or nothing if the file has none. This parses the text, so call it in a thread."""
    suffix = path.suffix.lower()
    if len(text) > MOST_CHARACTERS:
        return ""
    # Rows are cut, and half a secret would not be recognised later.
    if suffix in GRAMMARS:
        rows = _definition_rows(definitions(redactor.hide(text), GRAMMARS[suffix]), room)
    elif suffix in (".md", ".mdx", ".markdown"):
        rows = _heading_rows(redactor.hide(text))
    else:
        return ""
    if len(rows) <= room:
        return rows
    return rows[:room].rpartition("\n")[0] + "\n(The outline is cut here.)"


def _definition_rows(in_file: list[Definition], room: int) -> str:
    """Return the fullest form that fits: with signatures, with names only, or without members."""
    rows = "\n".join(shorten(found.row, 90) for found in in_file if len(found.names) <= 3)
    for depth in (3, 2, 1):
        if len(rows) <= room:
            break
        rows = "\n".join(_short_row(found) for found in in_file if len(found.names) <= depth)
    return rows


def _short_row(found: Definition) -> str:
    return f"{found.first}-{found.last} | {'  ' * (len(found.names) - 1)}{one_line(found.names[-1])}"


def _heading_rows(text: str) -> str:
    rows = []
    in_fence = False
    for number, line in enumerate(with_line_end(text).split("\n"), 1):
        if line.lstrip().startswith(_FENCES):
            in_fence = not in_fence
        elif not in_fence and _HEADING.match(line):
            rows.append(f"{number} | {one_line(line, 90)}")
    return "\n".join(rows)
