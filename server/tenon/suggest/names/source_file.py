"""A parsed file, and small questions about the nodes of its tree."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import TYPE_CHECKING

from rapidfuzz.distance import Postfix, Prefix

from tenon.suggest.names.languages import Language, language_of, path_of
from tenon.text.line_ends import without_line_end
from tenon.text.recent_edits import RecentEdit
from tenon.workspace.readers.definitions import GRAMMARS, parser_for

if TYPE_CHECKING:
    from tree_sitter import Node, Tree

MOST_CHARACTERS = 500_000

# Finding a node's parent or place costs as much as its depth or its siblings, for each use of a name.
_MOST_USES = 5000
_MOST_SIBLINGS = 5000
_MOST_LEVELS = 500

_CHUNK = 8192  # bytes
_WORD_BYTE = re.compile(rb"[\w\x80-\xff]")


@dataclass(frozen=True)
class Replacement:
    start: int  # in bytes of `SourceFile.data`
    end: int
    text: str


@dataclass(frozen=True, eq=False)
class SourceFile:
    buffer: str
    lines: Sequence[str]
    language: Language
    data: bytes  # the text that was parsed, in which every line ends in a line feed
    root: "Node"

    def text(self, node: "Node | None") -> str:
        return self.data[node.start_byte : node.end_byte].decode() if node else ""

    def line_at(self, offset: int) -> int:
        return bisect_right(self._line_ends, offset)

    @cached_property
    def _line_ends(self) -> list[int]:
        return list(accumulate(map(len, self.data.splitlines(keepends=True))))

    def column_at(self, offset: int) -> int:
        """Return how many characters of its line come before an offset."""
        return len(self.data[self.data.rfind(b"\n", 0, offset) + 1 : offset].decode())

    def words(self, *names: str) -> list[tuple[re.Match[bytes], "Node"]]:
        """Return each place where one of the names stands as a whole word, with the smallest node there.

        Beyond the limits there are none, since a part of them could resolve to the wrong declaration.
        """
        places: list[tuple[re.Match[bytes], Node]] = []
        alternatives = b"|".join(re.escape(name.encode()) for name in names)
        for found in re.finditer(rb"(?:%b)(?![\w$\x80-\xff])" % alternatives, self.data):
            # A look-behind in the expression would make the search several times slower.
            if found.start() and _WORD_BYTE.match(self.data, found.start() - 1):
                continue
            node = self.root.descendant_for_byte_range(*found.span())
            if node is None:
                continue
            if len(places) == _MOST_USES or not self._is_within_reach(node):
                return []
            places.append((found, node))
        return places

    def _is_within_reach(self, node: "Node") -> bool:
        outer = self.root
        for _ in range(_MOST_LEVELS):
            inner = outer.child_with_descendant(node)
            if inner is None or inner == node:
                return outer.child_count <= _MOST_SIBLINGS
            outer = inner
        return False

    def edit(self, replacements: Sequence[Replacement]) -> RecentEdit:
        """Return replacements, which come in order, as one edit of whole lines that keep their ends."""
        first = self.line_at(replacements[0].start)
        old = tuple(self.lines[first : self.line_at(replacements[-1].end) + 1])
        position = self.data.rfind(b"\n", 0, replacements[0].start) + 1
        text = ""
        for replacement in replacements:
            text += self.data[position : replacement.start].decode() + replacement.text
            position = replacement.end
        text += self.data[position : self.data.index(b"\n", position)].decode()
        *upper_lines, last_line = text.split("\n")
        new = [line + _end_of(old[0]) for line in upper_lines]
        return RecentEdit(self.buffer, first, old, (*new, last_line + _end_of(old[-1])))


def is_parsable(buffer: str, lines: Sequence[str]) -> bool:
    """Tell whether the scopes of a file's language are known, and the file is not too large."""
    return language_of(buffer) is not None and sum(map(len, lines)) <= MOST_CHARACTERS


def parse_source(buffer: str, lines: Sequence[str]) -> SourceFile | None:
    return _parse(buffer, tuple(lines)) if is_parsable(buffer, lines) else None


@lru_cache(16)
def _parse(buffer: str, lines: tuple[str, ...]) -> SourceFile | None:
    language = language_of(buffer)
    text = "".join(lines).replace("\r\n", "\n").removesuffix("\n") + "\n"
    data = text.encode(errors="replace")
    # An edit of a file with a stray carriage return or half a character would not keep them.
    if language is None or "\r" in text or data.decode() != text:
        return None
    return SourceFile(buffer, lines, language, data, _tree_of(buffer, data).root_node)


def _tree_of(buffer: str, data: bytes) -> "Tree":
    """Parse a text. Only the part that differs from the buffer's last text is parsed anew."""
    parser = parser_for(GRAMMARS[path_of(buffer).suffix])

    def read(offset: int, _: object) -> bytes:
        # The parser holds the interpreter's lock. Each call of this lets the event loop have a turn.
        return data[offset : offset + _CHUNK]

    slot = _last_parse(buffer)
    if slot:
        old_data, old_tree = slot[0]
        start = Prefix.similarity(old_data, data)
        kept = Postfix.similarity(old_data[start:], data[start:])
        old_end = len(old_data) - kept
        new_end = len(data) - kept
        edited = old_tree.copy()
        points = (_point(data, start), _point(old_data, old_end), _point(data, new_end))
        edited.edit(start, old_end, new_end, *points)
        tree = parser.parse(read, edited)
    else:
        tree = parser.parse(read)
    slot[:] = [(data, tree)]
    return tree


@lru_cache(16)
def _last_parse(buffer: str) -> list[tuple[bytes, "Tree"]]:
    """Return the list that holds a buffer's last text and tree, for the buffers last parsed."""
    return []


def _point(data: bytes, offset: int) -> tuple[int, int]:
    return data.count(b"\n", 0, offset), offset - data.rfind(b"\n", 0, offset) - 1


def _end_of(line: str) -> str:
    return line[len(without_line_end(line)) :]


def ancestors(node: "Node") -> Iterator["Node"]:
    """Yield the nodes around a node, the innermost first."""
    while parent := node.parent:
        yield parent
        node = parent


def place_of(node: "Node") -> str:
    """Return where a node stands, as `parent.field`, or as `parent` if it has no field."""
    parent = node.parent
    if parent is None:
        return ""
    field = parent.field_name_for_child(parent.children.index(node))
    return f"{parent.type}.{field}" if field else parent.type


def field(node: "Node | None", *names: str) -> "Node | None":
    """Return the child in the first of these fields that the node has."""
    if node is None:
        return None
    return next(filter(None, map(node.child_by_field_name, names)), None)


def contains(outer: "Node | None", inner: "Node") -> bool:
    return outer is not None and outer.start_byte <= inner.start_byte and inner.end_byte <= outer.end_byte
