"""Two lines got the same change, so a line with all that those two share is to follow."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from rapidfuzz.distance import Indel

from tenon.suggest.next_edit.token_changes import KEYWORDS, WORD, ObservedEdit, is_prose, tokens

T = TypeVar("T")

_MOST_EXAMPLES = 2  # More would share less, and so fit more places than were meant.
_MOST_PARTS = 4
_LEAST_ALIKE = 0.8  # a line and the nearest example
_LEAST_ALIKE_WHEN_CONFIRMED = 0.7  # after a third example
_FEW_CHARACTERS = 10  # Short lines differ by no more, however unlike they are.
_COMMENT = re.compile(r"\s+(?:#|//)")  # One that is added or removed is about its own line.
_IMPORT = re.compile(r"\s*(?:from \S+ )?import\b")
_NOT_IN_WORD = r"(?!(?<=\w)\w)"
_NO_BRACKET = r"[^()\[\]{}]"
_BALANCED = rf"(?:{_NO_BRACKET}|[(\[{{](?:{_NO_BRACKET}|[(\[{{]{_NO_BRACKET}*[)\]}}])*[)\]}}])+?"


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
    joints: frozenset[str]  # as `_joints` gives them
    examples: Sequence[str]  # the last lines that got the change, as they were
    needs_likeness: bool  # A change to a call holds wherever the call stands.

    def covers(self, buffer: str, line: int) -> bool:
        return True

    def apply(self, line: str) -> str:
        if self.first_word not in (None, _first_word(line)) or self.added.intersection(WORD.findall(line)):
            return line
        if self.needs_likeness and not self._is_like_an_example(line.strip()):
            return line
        sites = [found for found in self.site.finditer(line) if self._fits(found)]
        for found in reversed(sites):
            for group in range(len(self.new), 0, -1):
                line = line[: found.start(group)] + self.new[group - 1] + line[found.end(group) :]
        return line

    def _is_like_an_example(self, line: str) -> bool:
        """A line that shares little else with the examples seldom needs their change, or not it alone."""
        least = _LEAST_ALIKE_WHEN_CONFIRMED if len(self.examples) > _MOST_EXAMPLES else _LEAST_ALIKE
        return any(
            Indel.normalized_similarity(line, example) >= least
            or Indel.distance(line, example) <= _FEW_CHARACTERS
            for example in self.examples
        )

    def _fits(self, found: re.Match[str]) -> bool:
        line = found.string
        start = found.start(1)
        new = self.new[0]
        offsets = range(min(len(new) - len(found[1]), start) + 1) if new else ()
        is_changed_already = any(line.startswith(new, start - offset) for offset in offsets)
        return (
            self.opener in (None, _opener(line[:start]))
            and self.in_prose in (None, is_prose(line, start))
            and self.in_import in (None, bool(_IMPORT.match(line)))
            and _joints(line[:start], line[found.end(len(self.new)) :]) <= self.joints
            and not is_changed_already
        )


def pattern_in(edits: Sequence[ObservedEdit]) -> EditPattern | None:
    """Return the pattern of edits that made one change, if the newest share a word to find more places by."""
    examples = edits[-_MOST_EXAMPLES:]
    changes = [example.change for example in examples]
    swaps = changes[0].swaps
    if len(examples) < 2 or len(swaps) > _MOST_PARTS or _COMMENT.match("".join(swaps[0])):
        return None
    old_parts = [old for old, _ in swaps]
    new_parts = [new for _, new in swaps]

    # These are what the examples share around and between the swapped parts.
    tokens_backwards = [tokens(change.before.lstrip())[::-1] for change in changes]
    before = "".join(reversed(_shared_start(tokens_backwards)))
    after = "".join(_shared_start(tokens(change.after.rstrip()) for change in changes))
    kept = [_shared(parts) for parts in zip(*(change.kept for change in changes), strict=True)]
    opener = _shared(_opener(change.before) for change in changes)
    first_word = _shared(_first_word(example.old) for example in examples)
    starts_line = all(change.before.lstrip() == before for change in changes)
    ends_line = not any(change.after.strip() for change in changes)

    literals = filter(None, [before, after, *old_parts, *kept, opener, first_word])
    anchors = WORD.findall(" ".join(literals))
    has_only_keywords = KEYWORDS.issuperset(map(str.lower, anchors))
    if has_only_keywords and not any(map(WORD.search, old_parts)):
        return None
    if not (starts_line or before or old_parts[0] or ends_line or after):
        return None
    is_bare_word = not (before or after or kept) and all(map(WORD.fullmatch, swaps[0]))
    if is_bare_word and len(edits) == len(examples):
        return None  # Two unlike lines that turn to another name in use are most often all that do.
    if kept:
        has_loose_start = kept[0] is None and not (before or old_parts[0])
        has_loose_end = kept[-1] is None and not (after or ends_line or old_parts[-1])
        if has_loose_start or has_loose_end:
            return None  # Nothing says where an insertion belongs.

    site = r"^\s*" if starts_line else _NOT_IN_WORD
    site += re.escape(before)
    for old, following in zip(old_parts, [*kept, after], strict=True):
        site += f"{_NOT_IN_WORD}({re.escape(old)}){_NOT_IN_WORD}"
        site += _BALANCED if following is None else re.escape(following)
    site += _NOT_IN_WORD
    if ends_line:
        site += r"(?=\s*$)"
    old_words = {word for example in examples for word in WORD.findall(example.old)}
    is_in_call = re.fullmatch(r"\w+\(", opener or "") is not None
    changes_callee = after.startswith("(") or bool(re.match(r"[\w.]+\(", old_parts[0]))
    return EditPattern(
        site=re.compile(site),
        new=new_parts,
        anchors=anchors,
        added=frozenset(WORD.findall(" ".join(new_parts))) - old_words,
        opener=opener,
        first_word=first_word,
        in_prose=_shared(is_prose(example.old, len(example.change.before)) for example in examples),
        in_import=_shared(bool(_IMPORT.match(example.old)) for example in examples),
        joints=frozenset().union(*(_joints(change.before, change.after) for change in changes)),
        examples=[edit.old.strip() for edit in edits[-_MOST_EXAMPLES - 1 :]],
        needs_likeness=not (is_in_call or changes_callee) or first_word in ("def", "async"),
    )


def _joints(before: str, after: str) -> set[str]:
    """Return what ties a place to a longer expression. `dict` and `dict[str]` call for different changes."""
    joints = set(re.findall(r"^[(\[.]", after))
    if before.endswith("."):
        joints.add("member")
    return joints


def _shared(values: Iterable[T]) -> T | None:
    """Return the value if all are equal, or else None."""
    first, *others = set(values)
    return None if others else first


def _shared_start(rows: Iterable[list[str]]) -> list[str]:
    """Return the tokens that start every row, up to the first word. More is likely to be chance."""
    shared = []
    for column in zip(*rows, strict=False):
        token = _shared(column)
        if token is None:
            break
        shared.append(token)
        if WORD.match(token):
            break
    return shared


def _opener(before: str) -> str:
    """Return the innermost open call or bracket, such as `load(` for `x = load(a, b`, if there is one."""
    opened: list[str] = []
    for mark in re.findall(r"\w*[(\[{]|[)\]}]", before):
        if mark not in ")]}":
            opened.append(mark)
        elif opened:
            opened.pop()
    return opened[-1] if opened else ""


def _first_word(line: str) -> str | None:
    """Return the keyword of a statement such as `import x`. Two lines may assign to one name by chance."""
    found = re.match(r"\s*([a-z]+) [\w({\[\"'*]", line)
    return found[1] if found else None
