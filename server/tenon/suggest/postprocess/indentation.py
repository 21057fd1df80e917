"""Moves a suggestion's lines to the file's indentation."""

import re
from itertools import pairwise
from typing import NamedTuple

from tenon.suggest.postprocess.cursor import CursorContext
from tenon.suggest.postprocess.syntax import (
    CLOSER,
    COMMENT,
    DEFINITION,
    PROSE_LANGUAGES,
    indent_width,
    opens_block,
    scan,
)
from tenon.text.line_ends import margin_of

_LEAVES_BLOCK = re.compile(r"\s*(?:return|raise|throw|break|continue|pass)\b")
_CONTINUES = re.compile(r"(?:[,=\\+|&]|\b(?:and|or))$")


class _Reading(NamedTuple):
    """One way to understand the indentation of a reply."""

    level_width: int
    cursor_column: int  # at which the reply takes the cursor's line to start


def reindent(cursor: CursorContext, text: str, margin: str | None) -> str:
    """Indent the text. `margin` is what the reply gave the cursor's line, if it repeated that line."""
    first, *later = text.split("\n")
    fresh_line = not cursor.line.strip()
    if fresh_line:
        margin = margin_of(first)
        first = first.lstrip(" \t")
    if cursor.language in PROSE_LANGUAGES:
        return text.lstrip(" \t") if fresh_line and cursor.line else text
    margin = margin or ""
    unit = cursor.indent_unit or _guess_unit(cursor, text, margin)
    step = indent_width(unit) or 4
    reply_column = indent_width(margin)
    target = indent_width(cursor.line)
    if fresh_line and first:
        target = _column_for_fresh_line(cursor, first, reply_column, unit)

    readings = [_Reading(step, target), _Reading(step, reply_column)]
    in_text = cursor.in_prose and bool(scan(first + "\n", cursor.language, cursor.nesting).quote)
    lines = [line for line in later if line.strip()]
    tabs_for_spaces = bool(unit) and unit != "\t" and ("\n\t" in text or "\t" in margin)
    if tabs_for_spaces:
        readings = [_Reading(4, target // step * 4 + target % step), _Reading(4, reply_column)]
    elif in_text and indent_width(lines[0] if lines else "") >= target:
        del readings[1:]
    elif unit and not in_text:
        for size in (4, 2, 8):
            readings += [_Reading(size, target * size // step), _Reading(size, reply_column)]
    opening = " " * target + (cursor.line + first).lstrip()
    follows_gap = [not above.strip() for above, line in pairwise([opening + "x", *later]) if line.strip()]

    def column_of(line: str, reading: _Reading) -> int:
        offset = indent_width(line) - reading.cursor_column + target % step
        levels, extra = divmod(offset, reading.level_width)
        return max(0, target - target % step + levels * step + extra)

    def penalty(reading: _Reading) -> float:
        """Return how unlikely a reading is, judging by where it puts the first lines."""
        total = 0.0
        if reading.level_width != step:
            total += 0.9
        if reading != readings[0]:
            total += 0.3
        if reply_column not in (0, reading.cursor_column):
            total += 2
        above = opening
        above_column = target
        for line, gap in zip(lines[:12], follows_gap, strict=False):
            column = column_of(line, reading)
            if COMMENT.match(line) and line.lstrip()[0] == "*":
                expected_shift = 1 if above.lstrip().startswith("/*") else 0
                total += 0 if column - above_column == expected_shift else 2
            elif in_text and above is opening:
                total += _text_penalty(column - above_column, step)
            else:
                if above.lstrip().startswith("*") and above.endswith("*/"):
                    above_column -= 1  # The stars of a block comment stand one column in.
                is_off_grid = column % step and (column - target) % step
                levels = (column - above_column) / step
                total += _code_penalty(above, line, levels, gap) + (0.2 if is_off_grid else 0)
            above = line
            above_column = column
        return total

    best = min(dict.fromkeys(readings), key=penalty)
    if fresh_line and first:
        first = _margin(max(0, target - indent_width(cursor.line)), unit) + first
    result = [first]
    for line in later:
        result.append(_margin(column_of(line, best), unit) + line.lstrip(" \t") if line.strip() else line)
    return "\n".join(result)


def _guess_unit(cursor: CursorContext, text: str, margin: str) -> str:
    """Return one level of indentation where the buffer shows none, or an empty string if nothing does."""
    if "\t" in (cursor.margin or margin) or (not cursor.margin and "\n\t" in text):
        return "\t"
    return cursor.margin if len(cursor.margin) in (2, 4) else ""


def _column_for_fresh_line(cursor: CursorContext, first: str, reply_column: int, unit: str) -> int:
    """Return the column for the reply's first line, when the cursor's line is still blank."""
    column = indent_width(cursor.line)
    previous_column = indent_width(cursor.previous)
    body_due = opens_block(cursor.previous) and not CLOSER.match(first) and not cursor.in_prose
    ends_long_header = column < previous_column or cursor.previous.count(")") > cursor.previous.count("(")
    if column and ends_long_header and reply_column <= column:
        body_due = False  # The header began on an earlier line, at an unknown column.
    may_go_deeper = not column or reply_column > column or cursor.language == "python"
    if body_due and column <= previous_column and may_go_deeper:
        if unit or not reply_column:
            return previous_column + (indent_width(unit) or 4)
        return max(previous_column + 2, reply_column)
    if not column or column < reply_column == previous_column:
        return reply_column
    return column


def _margin(columns: int, unit: str) -> str:
    return "\t" * (columns // 4) + " " * (columns % 4) if unit == "\t" else " " * columns


def _text_penalty(shift: int, step: int) -> float:
    """Return how unusual it is for a string's or a comment's second line to be shifted so."""
    if shift < -step:
        return 2.6
    if shift < 0:
        return 0.6
    return 1 if shift > step else 0


def _code_penalty(above: str, line: str, levels: float, gap: bool) -> float:
    """Return how unusual it is for `line` to stand `levels` deeper than the line above it."""
    closes = bool(CLOSER.match(line))
    if re.match(r"\s*(?:case\b|default:)", line):
        usual_levels = (0, 1) if opens_block(above) else (-1, 0)
        return 0 if levels in usual_levels else 2
    if opens_block(above):
        expected = 0 if closes else 1
        if levels == expected:
            return 0
        return 1 if levels > expected else 2
    if closes:
        if levels == -1:
            return 0
        return 0.7 if levels < 0 else 2
    if line.lstrip()[0] in ".?:|&*" or (levels > 0 and _CONTINUES.search(above)):
        if 0 <= levels <= 1:
            return 0
        return 0.5 if levels > 0 else 1
    if above.count("(") + above.count("[") > above.count(")") + above.count("]"):
        return 0 if levels > 0 else 1
    if levels > 0:
        return 1.5
    if _LEAVES_BLOCK.match(above) or (gap and (DEFINITION.match(line) or line.lstrip()[0] == "@")):
        return 0 if levels < 0 else 0.2
    return 0 if levels == 0 else 0.5
