"""Moves a suggestion's lines to the file's indentation."""

import re
from itertools import pairwise

from tenon.suggest.postprocess.cursor import CursorContext
from tenon.suggest.postprocess.syntax import (
    CLOSER,
    COMMENT,
    DEFINITION,
    PROSE_LANGUAGES,
    opens_block,
    scan,
    width,
)
from tenon.text.line_ends import margin_of

_LEAVES_BLOCK = re.compile(r"\s*(?:return|raise|throw|break|continue|pass)\b")
_CONTINUES = re.compile(r"(?:[,=\\+|&]|\b(?:and|or))$")


def reindent(cursor: CursorContext, text: str, margin: str | None) -> str:
    """`margin` is the indentation that the reply gave the cursor's line, if it repeated that line."""
    first, *later = text.split("\n")
    fresh_line = not cursor.line.strip()
    if fresh_line:
        margin, first = margin_of(first), first.lstrip(" \t")
    if cursor.language in PROSE_LANGUAGES:
        return text.lstrip(" \t") if fresh_line and cursor.line else text
    tabs = "\t" in (cursor.margin or (margin or "")) or (not cursor.margin and "\n\t" in text)
    unit = cursor.unit or ("\t" if tabs else cursor.margin if len(cursor.margin) in (2, 4) else "")
    step, own, target = width(unit) or 4, width(margin or ""), width(cursor.line)
    if fresh_line and first:
        body_due = opens_block(cursor.previous) and not CLOSER.match(first) and not cursor.in_prose
        if (
            target
            and (target < width(cursor.previous) or cursor.previous.count(")") > cursor.previous.count("("))
            and own <= target
        ):
            body_due = False  # The header began on an earlier line, at an unknown column.
        if (
            body_due
            and target <= width(cursor.previous)
            and (not target or own > target or cursor.language == "python")
        ):
            target = width(cursor.previous) + (
                step if unit or not own else max(2, own - width(cursor.previous))
            )
        elif not target or target < own == width(cursor.previous):
            target = own

    # Each reading says how wide the reply's level is, and at which column it thinks the cursor's line is.
    readings = [(step, target), (step, own)]
    in_text = cursor.in_prose and bool(scan(first + "\n", cursor.language, cursor.nesting).quote)
    restyled = bool(unit) and unit != "\t" and ("\n\t" in text or "\t" in (margin or ""))
    if restyled:
        readings = [(4, target // step * 4 + target % step), (4, own)]
    elif in_text and width(next(filter(str.strip, later), "")) >= target:
        del readings[1:]
    elif unit and not in_text:
        readings += [(size, base) for size in (4, 2, 8) for base in (target * size // step, own)]
    lines = [line for line in later if line.strip()]
    opening = " " * target + (cursor.line + first).lstrip()
    gaps = [not a.strip() for a, b in pairwise([opening + "x", *later]) if b.strip()]

    def move(line: str, reading: tuple[int, int]) -> int:
        size, base = reading
        levels, extra = divmod(width(line) - base + target % step, size)
        return max(0, target - target % step + levels * step + extra)

    def oddness(reading: tuple[int, int]) -> float:
        size, base = reading
        total = 0.9 * (size != step) + 0.3 * (reading != readings[0]) + 2 * (own not in (0, base))
        above, column = opening, target
        for line, gap in zip(lines[:12], gaps, strict=False):
            moved = move(line, reading)
            if COMMENT.match(line) and line.lstrip()[0] == "*":
                total += 2 * (moved - column != above.lstrip().startswith("/*"))
            elif in_text and above is opening:
                total += 2 * (moved < column - step) + (moved < column) * 0.6 + (moved > column + step)
            else:
                column -= above.lstrip().startswith("*") and above.endswith("*/")
                total += _surprise(above, line, (moved - column) / step, gap) + 0.2 * bool(
                    moved % step and (moved - target) % step
                )
            above, column = line, moved
        return total

    def spaces(columns: int) -> str:
        return "\t" * (columns // 4) + " " * (columns % 4) if unit == "\t" else " " * columns

    reading = min(dict.fromkeys(readings), key=oddness)
    if fresh_line and first:
        first = spaces(max(0, target - width(cursor.line))) + first
    moved = [spaces(move(line, reading)) + line.lstrip(" \t") if line.strip() else line for line in later]
    return "\n".join([first, *moved])


def _surprise(above: str, line: str, levels: float, gap: bool) -> float:
    """How unusual it is for `line` to stand `levels` deeper than the line above it."""
    closes = bool(CLOSER.match(line))
    if re.match(r"\s*(?:case\b|default:)", line):
        return 0 if levels in ((0, 1) if opens_block(above) else (-1, 0)) else 2
    if opens_block(above):
        return 0 if levels == 1 - closes else 1 if levels > 1 - closes else 2
    if closes:
        return 0 if levels == -1 else 0.7 if levels < 0 else 2
    if line.lstrip()[0] in ".?:|&*" or (levels > 0 and _CONTINUES.search(above)):
        return 0 if 0 <= levels <= 1 else 0.5 if levels > 0 else 1
    if above.count("(") + above.count("[") > above.count(")") + above.count("]"):
        return 0 if levels > 0 else 1
    if levels > 0:
        return 1.5
    if _LEAVES_BLOCK.match(above) or (gap and (DEFINITION.match(line) or line.lstrip()[0] == "@")):
        return 0 if levels < 0 else 0.2
    return 0 if levels == 0 else 0.5
