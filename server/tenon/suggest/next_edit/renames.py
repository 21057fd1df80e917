"""One name became another that is new there, so its other uses are to follow."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from string import digits

from tenon.suggest.next_edit.token_changes import KEYWORDS, ObservedEdit, is_prose

_NAME = re.compile(r"[^\W\d]\w*")
_FUNCTION = re.compile(
    r"\b(?:def|fn|func|fun|function)\b|=>\s*\{?\s*$|^\s*(?!if|for|while|switch|catch)[\w ]+\(.*\{\s*$"
)
_DECLARES = re.compile(
    r"\b(?:def|fn|func|fun|function|class|struct|enum|interface|type|import)\s+(?:\(.*\)\s*)?$"
)
_MEMBER = re.compile(r"(?:[^.]\.|^\.|->)$")
_WIDEST_FUNCTION = 500  # lines


@dataclass(frozen=True)
class Rename:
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

    def reaches(self, buffer: str, line: int) -> bool:
        return self.scope is None or (buffer == self.buffer and line in self.scope)

    def applied(self, line: str) -> str:
        return re.sub(_whole(self.old), lambda use: self.new if self._fits(use) else self.old, line)

    def _fits(self, use: re.Match[str]) -> bool:
        before, after = use.string[: use.start()], use.string[use.end() :]
        names_an_argument = re.match(r"=(?!=)", after) and re.search(r"[(,]\s*$", before)
        return (
            (self.as_member if _MEMBER.search(before) else self.as_plain)
            and self.in_prose == is_prose(use.string, use.start())
            and not (self.is_declared and re.match(r"\s*=(?![=>])|[\w.]* import ", after))
            and not (self.scope and names_an_argument)
        )


def rename_in(like: Sequence[ObservedEdit], lines: Sequence[str]) -> Rename | None:
    """`like` made the same change. The newest comes last, and `lines` are those of its buffer."""
    last = like[-1]
    (old, new), *others = set(last.change.swaps)
    if others or not all(_NAME.fullmatch(name) and name.lower() not in KEYWORDS for name in (old, new)):
        return None
    if old.rstrip(digits) == new.rstrip(digits) and old[-1] in digits:  # More likely it is its neighbour.
        return None
    in_prose = all(is_prose(one.old, len(one.change.before)) for one in like)
    if in_prose and len(like) == 1:  # Rewording a sentence renames nothing.
        return None
    declared = any(_DECLARES.search(one.change.before) for one in like)
    members = [bool(_MEMBER.search(one.change.before)) for one in like]
    scope = None if declared or any(members) else _scope(last, lines, old)
    edited = {one.line for one in like if one.buffer == last.buffer}
    searched = scope or range(len(lines))
    uses = (number for number in searched if new in lines[number] and number not in edited)
    if any(re.search(_whole(new), lines[number]) for number in uses) or re.search(_whole(new), last.old):
        return None  # The line now refers to something else.
    as_member = any(members) or declared
    return Rename(old, new, last.buffer, scope, as_member, declared or not all(members), in_prose, declared)


def _scope(example: ObservedEdit, lines: Sequence[str], old: str) -> range | None:
    """The innermost function around it that is not preceded by a use of the name further out."""
    is_parameter = "(" in example.change.before
    if not (is_parameter and _FUNCTION.search(lines[example.line])):
        outside = re.compile(rf"(?![\s)#/])[^(]*{_whole(old)}")
        if any(old in line and outside.match(line) for line in lines):
            return None
    depth = _depth(lines[example.line]) + is_parameter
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


def _whole(name: str) -> str:
    return rf"(?<![\w$]){re.escape(name)}(?![\w$])"
