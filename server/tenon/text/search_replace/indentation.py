"""How the indentation that a model wrote maps onto the file's."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from tenon.text.line_ends import margin_of
from tenon.text.search_replace.document import trimmed

_TAB_WIDTHS = (4, 2, 8, 3)


@dataclass(frozen=True)
class IndentShift:
    """A shift that adds `columns` to every line, with tabs `width` wide."""

    width: int
    columns: int


def shifts(search: Sequence[str], found: Sequence[str]) -> list[IndentShift]:
    """Return every uniform shift that turns the indentation of SEARCH into that of the lines found."""
    pairs = _margin_pairs(search, found)
    fitting = []
    for width in _TAB_WIDTHS:
        gaps = {len(real.expandtabs(width)) - len(sent.expandtabs(width)) for sent, real in pairs}
        if len(gaps) == 1:
            fitting.append(IndentShift(width, gaps.pop()))
    return fitting


def reindent(
    search: Sequence[str], replace: Sequence[str], found: Sequence[str], nearby: Sequence[str]
) -> list[str] | None:
    """Return REPLACE in the file's indentation, or None if a line would fall left of the margin."""
    pairs = _margin_pairs(search, found)
    if all(sent == real for sent, real in pairs) or _has_real_indentation(replace, pairs):
        return list(replace)
    known = dict(pairs)
    tabs = _uses_tabs(found) if any(known.values()) else _uses_tabs(nearby)
    step = _smallest_step([*search, *replace]) if tabs else _usual_step(nearby)
    shift = min(shifts(search, found), key=lambda shift: (shift.width != step, shift.columns != 0))
    lines = []
    for line in replace:
        sent = margin_of(line)
        columns = len(sent.expandtabs(shift.width)) + shift.columns
        if not trimmed(line):
            lines.append("")
        elif columns < 0:
            return None
        else:
            computed = _indent_with_tabs(columns, sent, shift.width) if tabs else " " * columns
            real = known.get(sent, computed)
            lines.append(real + line[len(sent) :])
    return lines


def _margin_pairs(search: Sequence[str], found: Sequence[str]) -> list[tuple[str, str]]:
    pairs = (
        (margin_of(sent), margin_of(real)) for sent, real in zip(search, found, strict=True) if trimmed(sent)
    )
    return list(dict.fromkeys(pairs))


def _has_real_indentation(replace: Sequence[str], pairs: list[tuple[str, str]]) -> bool:
    """Tell whether only SEARCH was off: REPLACE already starts where the file does and never comes back."""
    sent, real = pairs[0]
    margins = [margin_of(line) for line in replace if trimmed(line)]
    return sent != real and margins[:1] == [real] and (len(sent) > len(real) or sent not in margins)


def _indent_with_tabs(columns: int, sent: str, width: int) -> str:
    # Spaces after the model's own tabs align something, so they stay spaces.
    alignment = min(len(sent) - len(sent.rstrip(" ")), columns) if "\t" in sent else 0
    levels, rest = divmod(columns - alignment, width)
    return "\t" * levels + " " * (rest + alignment)


def _uses_tabs(lines: Sequence[str]) -> bool:
    return any(line.startswith("\t") for line in lines if trimmed(line))


def _depths(lines: Sequence[str]) -> list[int]:
    """Return each line's indentation, except inside block comments, whose lines sit one column off."""
    code = (line for line in lines if trimmed(line) and not trimmed(line).startswith("*"))
    return [len(margin_of(line)) for line in code if "\t" not in margin_of(line)]


def _smallest_step(lines: Sequence[str]) -> int:
    depths = sorted({0, *_depths(lines)})
    return min((deeper - depth for depth, deeper in pairwise(depths)), default=0)


def _usual_step(lines: Sequence[str]) -> int:
    steps = Counter(deeper - depth for depth, deeper in pairwise(_depths(lines)) if deeper > depth)
    return max(steps, key=steps.__getitem__, default=0)
