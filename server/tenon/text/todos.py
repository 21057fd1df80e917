"""Reads a Markdown checklist as models write it."""

import re

from tenon.core.events import Todo, Todos
from tenon.text.line_ends import split_lines

_START = re.compile(r"(\s*)(?:(?:[-*+]|\d+[.)])\s+)?(?:\[(.?)\](?!\()\s*)?")


def parse_todos(text: str) -> Todos:
    """If any line has a box, those without one are headings and not steps."""
    lines = [found for line in split_lines(text) if line.strip() and (found := _START.match(line))]
    items, indents = [], list[int]()
    for found in [one for one in lines if one[2] is not None] or lines:
        indent = len(found[1].expandtabs(4))
        indents = [outer for outer in indents if outer < indent]
        items.append(Todo(found.string[found.end() :].strip(), found[2] in ("x", "X"), len(indents)))
        indents.append(indent)
    return Todos(text, tuple(items))
