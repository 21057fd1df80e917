"""Two lines got the same change, so a line with all that those two share is to follow."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import TypeVar

from tenon.suggest.next_edit.token_changes import KEYWORDS, WORD, ObservedEdit, is_prose, tokens

T = TypeVar("T")

_MOST_EXAMPLES = 2  # More would share less, and so fit more places than were meant.
_MOST_PARTS = 4
_REMARK = re.compile(r"\s+(?:#|//)")  # One that is added or removed is about its own line.
_IMPORT = re.compile(r"\s*(?:from \S+ )?import\b")
_EDGE = r"(?!(?<=\w)\w)"  # not inside a word
_PLAIN = r"[^()\[\]{}]"
_BALANCED = rf"(?:{_PLAIN}|[(\[{{](?:{_PLAIN}|[(\[{{]{_PLAIN}*[)\]}}])*[)\]}}])+?"


@dataclass(frozen=True)
class EditPattern:
    site: re.Pattern[str]  # with a group for each part that is swapped
    new: Sequence[str]
    anchors: Sequence[str]  # words that a line must hold
    added: frozenset[str]  # words that show a line to have had the change
    opener: str | None  # the call or bracket around the change
    first_word: str | None
    in_prose: bool | None
    in_import: bool | None
    joints: frozenset[str]  # see `_joints`

    def reaches(self, buffer: str, line: int) -> bool:
        return True

    def applied(self, line: str) -> str:
        if self.first_word not in (None, _first_word(line)) or self.added.intersection(WORD.findall(line)):
            return line
        for found in reversed(list(filter(self._fits, self.site.finditer(line)))):
            for group in range(len(self.new), 0, -1):
                line = line[: found.start(group)] + self.new[group - 1] + line[found.end(group) :]
        return line

    def _fits(self, found: re.Match[str]) -> bool:
        line, start, new = found.string, found.start(1), self.new[0]
        around = range(min(len(new) - len(found[1]), start) + 1) if new else ()
        return (
            self.opener in (None, _opener(line[:start]))
            and self.in_prose in (None, is_prose(line, start))
            and self.in_import in (None, bool(_IMPORT.match(line)))
            and _joints(line[:start], line[found.end(len(self.new)) :]) <= self.joints
            and not any(line.startswith(new, start - back) for back in around)
        )


def pattern_in(made: Sequence[ObservedEdit]) -> EditPattern | None:
    """All of `made` are one change. None unless the newest also share a word to find the next place by."""
    like = made[-_MOST_EXAMPLES:]
    changes = [one.change for one in like]
    swaps = changes[0].swaps
    if len(like) < 2 or len(swaps) > _MOST_PARTS or _REMARK.match("".join(swaps[0])):
        return None
    before = "".join(reversed(_shared_start(tokens(one.before.lstrip())[::-1] for one in changes)))
    after = "".join(_shared_start(tokens(one.after.rstrip()) for one in changes))
    kept = [_shared(parts) for parts in zip(*(one.kept for one in changes), strict=True)]
    opener = _shared(_opener(one.before) for one in changes)
    first_word = _shared(_first_word(one.old) for one in like)
    literal = [before, after, *(old for old, _ in swaps), *kept, opener, first_word]
    anchors = WORD.findall(" ".join(filter(None, literal)))

    left = r"^\s*" if all(one.before.lstrip() == before for one in changes) else _EDGE
    right = r"(?=\s*$)" if not any(one.after.strip() for one in changes) else ""
    is_telling = not KEYWORDS.issuperset(map(str.lower, anchors)) or any(WORD.search(old) for old, _ in swaps)
    if not is_telling or (left == _EDGE and not (before or swaps[0][0] or right or after)):
        return None
    is_bare_word = not (before or after or kept) and all(map(WORD.fullmatch, swaps[0]))
    if is_bare_word and len(made) == len(like):
        return None  # Two unlike lines that turn to another name in use are most often all that do.
    if kept and (
        (kept[0] is None and not (before or swaps[0][0]))
        or (kept[-1] is None and not (after or right or swaps[-1][0]))
    ):
        return None  # Nothing says where an insertion belongs.
    between = [*(_BALANCED if part is None else re.escape(part) for part in kept), re.escape(after)]
    parts = (f"{_EDGE}({re.escape(old)}){_EDGE}{rest}" for (old, _), rest in zip(swaps, between, strict=True))
    added = set(WORD.findall(" ".join(new for _, new in swaps)))
    return EditPattern(
        re.compile(left + re.escape(before) + "".join(parts) + _EDGE + right),
        [new for _, new in swaps],
        anchors,
        frozenset(added.difference(*(WORD.findall(one.old) for one in like))),
        opener,
        first_word,
        _shared(is_prose(one.old, len(one.change.before)) for one in like),
        _shared(bool(_IMPORT.match(one.old)) for one in like),
        frozenset().union(*(_joints(one.before, one.after) for one in changes)),
    )


def _joints(before: str, after: str) -> set[str]:
    """What ties a place to a longer expression. `dict` and `dict[str]` call for different changes."""
    return {*re.findall(r"^[(\[.]", after), *["member"] * before.endswith(".")}


def _shared(values: Iterable[T]) -> T | None:
    first, *others = set(values)
    return None if others else first


def _shared_start(rows: Iterable[list[str]]) -> list[str]:
    """Up to its first word: what lies beyond is more likely chance than meant."""
    shared = [column[0] for column in takewhile(_shared, zip(*rows, strict=False))]
    return shared[: next((at + 1 for at, token in enumerate(shared) if WORD.match(token)), len(shared))]


def _opener(before: str) -> str:
    """Such as `load(` for the text `x = load(a, b`. Empty outside brackets."""
    opened: list[str] = []
    for mark in re.findall(r"\w*[(\[{]|[)\]}]", before):
        opened = opened[:-1] if mark in ")]}" else [*opened, mark]
    return "".join(opened[-1:])


def _first_word(line: str) -> str | None:
    """Only of a statement such as `import x`, since two lines may well assign to one name by chance."""
    found = re.match(r"\s*([a-z]+) [\w({\[\"'*]", line)
    return found[1] if found else None
