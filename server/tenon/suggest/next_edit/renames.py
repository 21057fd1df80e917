"""One name became another that is new there, so the other references to it are to follow."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import groupby, takewhile
from string import digits

from tenon.suggest.names.languages import SCRIPT, C
from tenon.suggest.names.occurrences import Occurrence, occurrences
from tenon.suggest.names.source_file import Replacement, SourceFile, ancestors, parse_source
from tenon.suggest.names.symbols import Symbol
from tenon.suggest.next_edit.token_changes import KEYWORDS, WORD, ObservedEdit, whole_word
from tenon.text.recent_edits import RecentEdit

# Old edits are forgotten, so after this many a use of the new name is taken for one of the rename's own.
_MOST_CHECKED = 20


@dataclass(frozen=True)
class Rename:
    symbol: Symbol
    new: str

    @property
    def search_word(self) -> str | None:
        return self.symbol.name if self.symbol.is_shared and self._is_public else None

    @property
    def _is_public(self) -> bool:
        """Whether other files see the new name. After `export {new as old}` they do not."""
        home = self.symbol.home
        origin = self.symbol.origin
        if origin.module is not None:  # After `import {old as new}`, the module still has the old name.
            return origin.name == self.new
        if home.language is not SCRIPT or origin.declaration is None or origin.kind == "member":
            return True
        return any(outer.type == "export_statement" for outer in ancestors(origin.declaration.name))

    def edits(self, buffer: str, lines: Sequence[str], start: int) -> Iterator[RecentEdit]:
        old = self.symbol.name
        if buffer != self.symbol.home.buffer and not self._is_public:
            return
        is_mentioned = self.symbol.may_be_in(buffer) and any(old in line for line in lines)
        source = parse_source(buffer, lines) if is_mentioned else None
        if source is None:
            return
        found = occurrences(source, old, self.new)
        references = self.symbol.references(source, found)
        imported = {use.name for use in references if use.is_declaration and use.kind == "variable"}
        if buffer != self.symbol.home.buffer and len(imported) > 1 and source.language is not C:
            return  # This file has something else under the new name.
        remaining = [use for use in references if use.name == old]
        by_line = groupby(remaining, lambda use: source.line_at(use.start))
        edits = [source.edit([self._replacement(source, use) for use in uses]) for _, uses in by_line]
        yield from sorted(edits, key=lambda edit: edit.line < start)

    def _replacement(self, source: SourceFile, use: Occurrence) -> Replacement:
        # An import keeps the old name only if the module that it comes from still has that.
        follows_module = use.module is not None and source.buffer != self.symbol.home.buffer
        spelling = "{new}" if follows_module else use.spelling
        return Replacement(use.start, use.end, spelling.format(old=self.symbol.name, new=self.new))


def rename_in(edits: Sequence[ObservedEdit], lines_of: Callable[[str], Sequence[str]]) -> Rename | None:
    """Return the rename that the newest edit, which is last, starts or carries on."""
    names = _renamed(edits[-1])
    if names is None:
        return None
    old, new = names
    steps = [edit for edit in edits if _is_step(edit, old, new)]
    latest = _symbol_at(edits[-1], old, new, lines_of)
    if latest is None or _has_likelier_successor(latest, new):
        return None
    symbol = latest
    if not latest.origin.is_local:
        # The user may have followed the offers into other files, where the name is only imported.
        run = list(takewhile(steps.__contains__, reversed(edits)))
        earlier = (_symbol_at(edit, old, new, lines_of) for edit in reversed(run))
        symbol = next((first for first in earlier if first and _includes(first, latest, new)), latest)
    home = symbol.home
    references = symbol.references(home, occurrences(home, old, new))
    renamed_lines = {edit.line for edit in steps if edit.buffer == home.buffer}
    taken = [use for use in references if use.name == new and home.line_at(use.start) not in renamed_lines]
    if taken and len(steps) < _MOST_CHECKED:
        return None  # The line now refers to something else.
    return Rename(symbol, new)


def _has_likelier_successor(symbol: Symbol, new: str) -> bool:
    """Tell whether an import was replaced, and another that is still unused has more of the old name.

    A changed import renames nothing. It only suggests what takes the old name's place.
    """
    if symbol.origin.module is None:
        return False
    source = symbol.home
    imports = [source.text(node) for node in source.root.children if node.type in source.language.imports]
    names = {new, *WORD.findall(" ".join(imports))} - {symbol.name}
    for name in get_close_matches(symbol.name, names, n=len(names)):
        if name == new:
            return False
        if [use.is_declaration for use in occurrences(source, name)] == [True]:
            return True
    return False


def _renamed(edit: ObservedEdit) -> tuple[str, str] | None:
    """Return the old and the new name, if the edit does nothing but put one for the other."""
    old_words = Counter(WORD.findall(edit.old))
    new_words = Counter(WORD.findall(edit.new))
    added = set(new_words - old_words) - {"as"}
    if len(added) != 1:
        return None
    new = added.pop()
    # A shorthand that is spelled out loses no word, and has the old name next to the change.
    neighbours = [*WORD.findall(edit.change.before)[-1:], *WORD.findall(edit.change.after)[:1]]
    candidates = list(old_words - new_words) or neighbours
    old = next((word for word in candidates if word != new and _is_step(edit, word, new)), "")
    if not all(name.isidentifier() and name not in KEYWORDS for name in (old, new)):
        return None
    if old.rstrip(digits) == new.rstrip(digits) and old[-1] in digits:  # More likely it is its neighbour.
        return None
    return old, new


def _is_step(edit: ObservedEdit, old: str, new: str) -> bool:
    """Tell whether an edit renames, either plainly or by spelling out a shorthand."""
    if new not in edit.new:
        return False
    keywords = r"(?:ref |mut )*"
    spellings = rf"{old}: ({keywords}){new}|{new}: ({keywords}){old}|{old} as {new}|{new} as {old}|{new}"

    def undone(line: str) -> str:
        return re.sub(rf"\b(?:{spellings})\b", rf"\g<1>\g<2>{old}", line)

    is_plain = re.sub(whole_word(new), old, edit.new) == re.sub(whole_word(new), old, edit.old)
    return is_plain or undone(edit.new) == undone(edit.old)


def _symbol_at(
    edit: ObservedEdit, old: str, new: str, lines_of: Callable[[str], Sequence[str]]
) -> Symbol | None:
    source = parse_source(edit.buffer, lines_of(edit.buffer))
    if source is None:
        return None
    on_line = [use for use in occurrences(source, old, new) if source.line_at(use.start) == edit.line]
    column = len(edit.change.before)
    changed = (use for use in on_line if use.name == new and source.column_at(use.end) > column)
    origin = next(changed, None)
    if origin is None or origin.kind == "label":
        return None
    only_adds = WORD.findall(edit.old).count(old) == WORD.findall(edit.new).count(old)
    keys = [use for use in on_line if use.name == old and use.kind != "variable" and not use.is_declaration]
    if only_adds and not keys and origin.kind != "member":
        return None  # `name: Title` gives a type, and spells out no shorthand.
    return Symbol(source, origin, old)


def _includes(first: Symbol, latest: Symbol, new: str) -> bool:
    source = latest.home
    if not first.may_be_in(source.buffer):
        return False
    references = first.references(source, occurrences(source, first.name, new))
    return any(use.end == latest.origin.end for use in references)
