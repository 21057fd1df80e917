"""An editor's buffer arithmetic, written apart from the server's so that each checks the other."""

import re

from lsprotocol import types

_BREAK = re.compile(r"\r\n|\r|\n")
_WIDTH = {
    "utf-8": lambda char: len(char.encode()),
    "utf-16": lambda char: 1 + (ord(char) > 0xFFFF),
    "utf-32": lambda char: 1,
}


def position(text, offset, encoding="utf-16"):
    *above, line = _BREAK.split(text[:offset])
    return types.Position(line=len(above), character=sum(map(_WIDTH[encoding], line)))


def offset(text, at, encoding="utf-16"):
    starts = [0, *(found.end() for found in _BREAK.finditer(text))]
    index, units = starts[at.line], 0
    while units < at.character:
        units += _WIDTH[encoding](text[index])
        index += 1
    assert units == at.character, "a position inside a character"
    return index


def splice(text, start, end, new, encoding="utf-16"):
    """The new text, and the change that tells a server of it."""
    span = types.Range(start=position(text, start, encoding), end=position(text, end, encoding))
    return text[:start] + new + text[end:], types.TextDocumentContentChangePartial(range=span, text=new)


def apply_edits(text, edits, encoding="utf-16"):
    """The new text, and the changes that tell a server of it."""
    spans = [
        (offset(text, e.range.start, encoding), offset(text, e.range.end, encoding), e.new_text)
        for e in edits
    ]
    changes = []
    for start, end, new in reversed(spans):
        text, change = splice(text, start, end, new, encoding)
        changes.append(change)
    return text, changes
