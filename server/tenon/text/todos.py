"""Reads a Markdown checklist as models write it."""

import re

from tenon.core.events import Todo, Todos
from tenon.text.line_ends import split_lines

_START = re.compile(r"(\s*)(?:(?:[-*+]|\d+[.)])\s+)?(?:\[(.?)\](?!\()\s*)?")


def parse_todos(text: str) -> Todos:
    """Return the steps of a checklist. If any line has a box, those without one are headings."""
    matches = [_START.match(line) for line in split_lines(text) if line.strip()]
    lines = [found for found in matches if found]
    lines_with_a_box = [found for found in lines if found[2] is not None]
    items = []
    indents: list[int] = []
    for found in lines_with_a_box or lines:
        indent = len(found[1].expandtabs(4))
        indents = [outer for outer in indents if outer < indent]
        title = found.string[found.end() :].strip()
        is_done = found[2] in ("x", "X")
        items.append(Todo(title, is_done, len(indents)))
        indents.append(indent)
    return Todos(text, tuple(items))
