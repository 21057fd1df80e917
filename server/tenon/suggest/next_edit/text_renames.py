"""A rename by words and indentation, for languages whose scopes no syntax tree gives."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from string import digits

from tenon.suggest.next_edit.token_changes import KEYWORDS, ObservedEdit, is_prose, whole_word

_NAME = re.compile(r"[^\W\d]\w*")
_FUNCTION = re.compile(
    r"\b(?:def|fn|func|fun|function)\b|=>\s*\{?\s*$"
    r"|^\s*(?!(?:if|else|for|foreach|while|switch|when|catch)\b)\w[\w ]*\(.*\{\s*$"
)
_DECLARES = re.compile(
    r"\b(?:def|fn|func|fun|function|class|struct|enum|interface|type|import)\s+(?:\(.*\)\s*)?$"
)
_MEMBER = re.compile(r"(?:[^.]\.|^\.|->)$")
_WIDEST_FUNCTION = 500  # lines


@dataclass(frozen=True)
class TextRename:
    old: str
    new: str
    buffer: str
    scope: range | None  # the lines of the function that the name is local to
    as_member: bool
    as_plain: bool
    in_prose: bool
    is_declared: bool  # as a function or a type

    @property
    def anchors(self) -> Sequence[str]:
        return (self.old,)

    def covers(self, buffer: str, line: int) -> bool:
        return self.scope is None or (buffer == self.buffer and line in self.scope)

    def apply(self, line: str) -> str:
        return re.sub(whole_word(self.old), lambda use: self.new if self._fits(use) else self.old, line)

    def _fits(self, use: re.Match[str]) -> bool:
        before = use.string[: use.start()]
        after = use.string[use.end() :]
        names_an_argument = re.match(r"=(?!=)", after) and re.search(r"[(,]\s*$", before)
        return (
            (self.as_member if _MEMBER.search(before) else self.as_plain)
            and self.in_prose == is_prose(use.string, use.start())
            and not (self.is_declared and re.match(r"\s*=(?![=>])|[\w.]* import ", after))
            and not (self.scope and names_an_argument)
        )


def text_rename_in(edits: Sequence[ObservedEdit], lines: Sequence[str]) -> TextRename | None:
    """Return the rename that these like edits make. The newest is last, and `lines` are its buffer's."""
    last = edits[-1]
    (old, new), *others = set(last.change.swaps)
    if others or not all(_NAME.fullmatch(name) and name.lower() not in KEYWORDS for name in (old, new)):
        return None
    if old.rstrip(digits) == new.rstrip(digits) and old[-1] in digits:  # More likely it is its neighbour.
        return None
    in_prose = all(is_prose(edit.old, len(edit.change.before)) for edit in edits)
    if in_prose and len(edits) == 1:  # Rewording a sentence renames nothing.
        return None
    declared = any(_DECLARES.search(edit.change.before) for edit in edits)
    members = [bool(_MEMBER.search(edit.change.before)) for edit in edits]
    scope = None if declared or any(members) else _scope(last, lines, old)
    edited = {edit.line for edit in edits if edit.buffer == last.buffer}
    searched = scope or range(len(lines))
    other_lines = (lines[number] for number in searched if new in lines[number] and number not in edited)
    for line in (last.old, *other_lines):
        if any(in_prose or not is_prose(line, use.start()) for use in re.finditer(whole_word(new), line)):
            return None  # The line now refers to something else.
    as_member = declared or any(members)
    as_plain = declared or not all(members)
    return TextRename(old, new, last.buffer, scope, as_member, as_plain, in_prose, declared)


def _scope(example: ObservedEdit, lines: Sequence[str], old: str) -> range | None:
    """Return the lines of the innermost function around the edit, unless the name is used further out."""
    is_parameter = "(" in example.change.before
    if not (is_parameter and _FUNCTION.search(lines[example.line])):
        outside = re.compile(rf"(?![\s)#/])[^(]*{whole_word(old)}")
        if any(old in line and outside.match(line) for line in lines):
            return None
    depth = _depth(lines[example.line]) + (1 if is_parameter else 0)
    for start in range(example.line, max(example.line - _WIDEST_FUNCTION, -1), -1):
        if _has_depth(lines[start]) and _depth(lines[start]) < depth:
            depth = _depth(lines[start])
            if _FUNCTION.search(lines[start]):
                below = range(start + 1, min(start + _WIDEST_FUNCTION, len(lines)))
                ends = (end for end in below if _has_depth(lines[end]) and _depth(lines[end]) <= depth)
                return range(start, next(ends, below.stop))
    return None


def _has_depth(line: str) -> bool:
    """The bracket that closes a long list of parameters, or opens the body, ends no function."""
    return line.lstrip()[:1] not in "){#"


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())
