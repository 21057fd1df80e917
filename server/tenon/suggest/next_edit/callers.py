"""A function's parameters changed, so each call that still fits the old ones is to follow."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING

from tenon.suggest.names.calls import (
    Argument,
    Parameter,
    arguments_of,
    called_name,
    function_at,
    parameters_of,
)
from tenon.suggest.names.occurrences import Occurrence, occurrences
from tenon.suggest.names.source_file import Replacement, SourceFile, parse_source
from tenon.suggest.names.symbols import Symbol
from tenon.suggest.next_edit.token_changes import KEYWORDS, WORD
from tenon.text.diffs import shared_ends
from tenon.text.recent_edits import Jump, RecentEdit

if TYPE_CHECKING:
    from tree_sitter import Node

_MOST_LINES = 30  # of a list of parameters
_ANNOTATION = re.compile(r"(?::|->)(?:\[.*\]|[^,=)\n])*")
# What stands before a list of parameters has a keyword, or else is no member and no assigned call.
_HEADER = re.compile(r".*\b(?:def|fn|func|function)\b.*|.*=\s*(?:async\s*)?(?:<.*>)?|[^.=(]*")


@dataclass(frozen=True)
class SignatureChange:
    symbol: Symbol
    old: Sequence[Parameter]
    new: Sequence[Parameter]
    later_edits: Sequence[RecentEdit]  # A call that the user has changed since is done.

    @property
    def search_word(self) -> str | None:
        return self.symbol.name if self.symbol.is_shared else None

    def edits(self, buffer: str, lines: Sequence[str], start: int) -> Iterator[RecentEdit]:
        edits = []
        for source, call, arguments in self.calls(buffer, lines):
            if not any(_touches(edit, source, call) for edit in self.later_edits):
                edits.append(self._edit(source, call, arguments))
        yield from sorted(filter(None, edits), key=lambda edit: edit.line < start)

    def calls(self, buffer: str, lines: Sequence[str]) -> Iterator[tuple[SourceFile, "Node", list[Argument]]]:
        """Yield the list of arguments of each call in a file, as a node and one by one."""
        name = self.symbol.name
        is_mentioned = self.symbol.may_be_in(buffer) and any(name in line for line in lines)
        source = parse_source(buffer, lines) if is_mentioned else None
        if source is None:
            return
        for use in self.symbol.references(source, occurrences(source, name)):
            call = arguments_of(source, use)
            if call:
                yield source, *call

    def _edit(self, source: SourceFile, call: "Node", arguments: list[Argument]) -> RecentEdit | None:
        passed = _match(arguments, self.old)
        if passed is None:
            return None
        renamed = self._renamed()
        passed = {renamed.get(name, name): argument for name, argument in passed.items()}
        names = [parameter.name for parameter in self.new]
        positional = [name for name in names if name in passed and not passed[name].keyword]
        reached = names.index(positional[-1]) if positional else 0
        missing = [
            parameter
            for index, parameter in enumerate(self.new)
            if parameter.name not in passed and (parameter.is_required or index < reached)
        ]
        if missing:
            return self._with_missing(source, call, passed, missing)
        texts = [source.text(passed[name].node) for name in positional]
        for name, argument in passed.items():
            if argument.keyword and name in names:
                texts.append(name + source.text(argument.node).removeprefix(argument.keyword))
        if texts == [source.text(argument.node) for argument in arguments]:
            return None
        return _with_arguments(source, call, arguments, texts)

    def _renamed(self) -> dict[str, str]:
        """Return the new name of each parameter that has another in its place."""
        if len(self.old) != len(self.new):
            return {}
        old_names = [parameter.name for parameter in self.old]
        new_names = [parameter.name for parameter in self.new]
        pairs = zip(old_names, new_names, strict=True)
        return {old: new for old, new in pairs if old not in new_names and new not in old_names}

    def _with_missing(
        self, source: SourceFile, call: "Node", passed: dict[str, Argument], missing: list[Parameter]
    ) -> RecentEdit:
        """Pass the caller's own variable of the parameter's name, or else only lead to the place."""
        wanted = missing[0]
        earlier = [parameter.name for parameter in self.new[: self.new.index(wanted)]]
        before = [argument for name, argument in passed.items() if name in earlier or wanted.needs_keyword]
        offset = max((argument.node.end_byte for argument in before), default=call.start_byte + 1)
        kept = [parameter.name for parameter in self.new if parameter.name in passed]
        if len(missing) == 1 and kept == list(passed):
            text = wanted.name
            if wanted.needs_keyword or any(argument.keyword for argument in before):
                text = f"{wanted.name}={wanted.name}"
            if before:
                text = f", {text}"
            elif passed:
                text = f"{text}, "
            edit = source.edit([Replacement(offset, offset, text)])
            if _finds_local(source, edit, wanted.name, range(offset, offset + len(text.encode()))):
                return edit
        line = source.line_at(offset)
        unchanged = (source.lines[line],)
        note = f"{self.symbol.name} needs {', '.join(parameter.name for parameter in missing)}"
        return Jump(source.buffer, line, unchanged, unchanged, source.column_at(offset), note)


def signature_change_in(
    edits: Sequence[RecentEdit], lines_of: Callable[[str], Sequence[str]]
) -> SignatureChange | None:
    """Return the newest change of a signature, if the user is still at that function or at a call of it."""
    last = edits[-1]
    near_last = "".join(lines_of(last.buffer)[max(last.line - _MOST_LINES, 0) : last.end])
    for edit in reversed(edits):
        lines = lines_of(edit.buffer)
        names = _names_before_list(edit, tuple(lines[max(edit.line - _MOST_LINES, 0) : edit.line]))
        if not any(name in near_last for name in names):
            continue
        source = parse_source(edit.buffer, lines)
        function = function_at(source, edit.line) if source else None
        if source is None or function is None:
            continue
        name, node = function
        earlier = parse_source(edit.buffer, [*lines[: edit.line], *edit.old, *lines[edit.end :]])
        earlier_function = function_at(earlier, source.line_at(name.start_byte)) if earlier else None
        if not earlier or not earlier_function or earlier.text(earlier_function[0]) != source.text(name):
            continue
        old = parameters_of(earlier, earlier_function[1])
        new = parameters_of(source, node)
        if old is None or new is None or old == new:
            continue
        symbol = _symbol_of(source, name, node)
        if symbol is None:
            return None
        change = SignatureChange(symbol, old, new, edits[edits.index(edit) + 1 :])
        calls = change.calls(last.buffer, lines_of(last.buffer))
        if _touches(last, source, node) or any(_touches(last, caller, call) for caller, call, _ in calls):
            return change
        return None
    return None


@lru_cache(64)
def _names_before_list(edit: RecentEdit, above: tuple[str, ...]) -> set[str]:
    """Return the names that may be a function's, if an edit seems to change its list of parameters.

    This goes by the text alone, which spares most edits a parse.
    """
    old = _ANNOTATION.sub("", "".join(edit.old))
    new = _ANNOTATION.sub("", "".join(edit.new))
    if old.split() == new.split():
        return set()
    start, _ = shared_ends(old, new)
    text = "".join(above) + new[:start]
    depth = 0
    for bracket in reversed(list(re.finditer(r"[()]", text))):
        depth += 1 if bracket[0] == ")" else -1
        if depth < 0:
            header = text[text.rfind("\n", 0, bracket.start()) + 1 : bracket.start()]
            if not _HEADER.fullmatch(header):
                break
            if "__init__" in header or "constructor" in header:
                return {""}  # It is called by its class's name, which may be any.
            return set(WORD.findall(header)) - KEYWORDS
    return set()


def _symbol_of(source: SourceFile, name: "Node", function: "Node") -> Symbol | None:
    """Return the function's symbol, or None if it is overloaded, since a call may then mean another."""
    siblings = function.parent.children if function.parent else []
    called = called_name(source, name, function)
    if called is None or (
        called != name and [node.type for node in siblings].count("constructor_declaration") > 1
    ):
        return None
    found = occurrences(source, source.text(called))
    origin = next((use for use in found if use.node == called), None)
    if origin is None or not origin.is_declaration:
        return None
    symbol = Symbol(source, origin, origin.name)
    others = (use for use in symbol.references(source, found) if use.is_declaration and use is not origin)
    return None if any(_defines_function(source, use) for use in others) else symbol


def _defines_function(source: SourceFile, use: Occurrence) -> bool:
    function = function_at(source, source.line_at(use.start))
    return function is not None and function[0] == use.node


def _touches(edit: RecentEdit, source: SourceFile, node: "Node") -> bool:
    first = source.line_at(node.start_byte)
    last = source.line_at(node.end_byte)
    return edit.buffer == source.buffer and edit.line <= last and first < max(edit.end, edit.line + 1)


def _match(arguments: Sequence[Argument], parameters: Sequence[Parameter]) -> dict[str, Argument] | None:
    """Return the arguments by their parameters' names, or None if the call does not fit them."""
    by_position = [parameter.name for parameter in parameters if not parameter.needs_keyword]
    passed = {}
    for index, argument in enumerate(arguments):
        if not argument.keyword and index >= len(by_position):
            return None
        passed[argument.keyword or by_position[index]] = argument
    names = {parameter.name for parameter in parameters}
    required = {parameter.name for parameter in parameters if parameter.is_required}
    return passed if required <= set(passed) <= names else None


def _with_arguments(
    source: SourceFile, call: "Node", arguments: Sequence[Argument], texts: Sequence[str]
) -> RecentEdit | None:
    """Put the texts in the places of the first arguments, and remove the rest. The layout stays."""
    if any("comment" in child.type for child in call.children) and len(texts) < len(arguments):
        return None
    nodes = [argument.node for argument in arguments]
    if not texts:
        return source.edit([Replacement(call.start_byte + 1, call.end_byte - 1, "")])
    replacements = [
        Replacement(node.start_byte, node.end_byte, text)
        for node, text in zip(nodes, texts, strict=False)
        if text != source.text(node)
    ]
    for previous, node in pairwise(nodes[len(texts) - 1 :]):
        replacements.append(Replacement(previous.end_byte, node.end_byte, ""))
    return source.edit(replacements)


def _finds_local(source: SourceFile, edit: RecentEdit, name: str, inserted: range) -> bool:
    """Tell whether the name that an edit inserts would mean a variable declared before it."""
    after = parse_source(source.buffer, [*source.lines[: edit.line], *edit.new, *source.lines[edit.end :]])
    for use in occurrences(after, name) if after else ():
        if use.start in inserted and use.is_local and use.declaration:
            return use.declaration.name.start_byte < source.data.rfind(b"\n", 0, inserted.start)
    return False
