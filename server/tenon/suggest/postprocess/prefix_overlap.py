"""Where a suggestion starts: after what it repeats."""

import re

from tenon.suggest.postprocess.cursor import CursorContext
from tenon.suggest.postprocess.syntax import CLOSER, OPENER, indent_width
from tenon.text.line_ends import margin_of


def without_whitespace(text: str) -> str:
    return "".join(text.split())


def offset_after(text: str, count: int) -> int:
    """Return the offset just past the first `count` characters that are not white space."""
    offset = 0
    while count and offset < len(text):
        piece = text[offset : offset + count]
        offset += len(piece)
        count -= len(without_whitespace(piece))
    return offset


def may_be_echo(cursor: CursorContext, code: str) -> bool:
    """Return whether all of the reply so far could be repeating text on its way to the cursor."""
    reply = without_whitespace(code)
    near = without_whitespace(cursor.before)
    if reply in near:
        return True
    from_afar = reply.startswith(without_whitespace(cursor.file_start)[: len(reply)]) or near[:80] in reply
    return from_afar and near[-80:] not in reply


def drop_echo(cursor: CursorContext, code: str, chat: bool) -> tuple[str, str | None]:
    """Return the code past its repetition of the buffer, and its indentation of a repeated cursor line."""
    reply = without_whitespace(code)
    near = without_whitespace(cursor.before)
    typed = len(without_whitespace(cursor.line))
    for count in _overlaps(near, reply):
        offset = offset_after(code, count)
        start = len(cursor.before) - offset_after(cursor.before[::-1], count)
        whole_lines = not cursor.before[:start].rpartition("\n")[2].strip()
        echo = cursor.before[start:]
        text = code[offset:]
        if not typed:
            skipped = re.match(r"[ \t]*(?:\n|\Z)(?:[ \t]*\n)*", text)
            if skipped and whole_lines and not _closes_other_block(cursor, echo, code):
                return text[skipped.end() :], None
            continue
        if cursor.line[-1].isspace():
            if re.fullmatch(r"\w\w", code[offset - 1 : offset + 1]):
                continue
            text = text.lstrip(" \t")
        if count == typed and chat and re.match(r'\s*(?:"""|/\*\*|---@)', code):
            return text, margin_of(code)
        is_distinctive = re.search(r"\w|^(?:#|//|--|[?:] )", echo)
        repeats_indented_line = cursor.margin and code.startswith(cursor.line)
        if whole_lines and (is_distinctive or repeats_indented_line):
            if count <= 3 and echo.isdigit():
                continue
            return text, margin_of(code[:offset].rpartition("\n")[2])
        if chat and count <= typed and _repeats_part_of_line(cursor, start, code, text):
            return text, ""
    if typed > 3 and code.lstrip("\n").partition("\n")[0] in cursor.above:
        # The reply quoted the function, but not faithfully.
        line = re.search(rf"\n([ \t]*){re.escape(cursor.line.lstrip())}", code)
        if line and not OPENER.search(cursor.line) and cursor.line not in cursor.above:
            return code[line.end() :], line[1]
    if cursor.line.isspace():
        return re.sub(r"\A(?:[ \t]*\n)+", "", code), None
    return code, None


def _overlaps(near: str, reply: str) -> list[int]:
    """Return each length at which the reply's start is the end of the buffer, longest first."""
    if not near:
        return []
    counts = [count for count in range(1, min(8, len(near))) if near[-count:] == reply[:count]]
    tail = near[-8:]
    offset = reply.find(tail)
    while offset >= 0:
        count = offset + len(tail)
        if near.endswith(reply[:count]) or (len(near) > 200 and reply.endswith(near, 0, count)):
            counts.append(count)
        offset = reply.find(tail, offset + 1)
    return counts[::-1]


def _closes_other_block(cursor: CursorContext, echo: str, code: str) -> bool:
    """Return whether what looks like an echo is the reply's own closing of another block."""
    if re.search(r"\w", re.sub(r"\bend\b", "", echo)) or not CLOSER.match(echo):
        return False
    return indent_width(code) != indent_width(cursor.previous) or not indent_width(code)


def _repeats_part_of_line(cursor: CursorContext, start: int, code: str, text: str) -> bool:
    echo = cursor.before[start:]
    if re.fullmatch(r"\w\w", cursor.before[max(0, start - 1) : start + 1]):
        return False
    if echo[0].isdigit() or (code[0].isspace() and not echo[-1].isspace() and echo.isalnum()):
        return False
    if len(echo) > 30 or re.fullmatch(r"[.$@]?\w+", echo):
        return len(echo) > 1 or cursor.has_word(re.split(r"\W", code)[0]) or not cursor.has_word(echo + code)
    if re.search(r"[()\[\]{}'\"`]", echo):
        kept = _best_balance(cursor, code)
        dropped = _best_balance(cursor, text)
        opens_string = cursor.nesting.quote == echo and re.match(r"\w", text)
        return dropped < kept or (dropped == kept and bool(opens_string or re.search(r"\w", echo)))
    if re.search(r"\w", echo):
        word = echo.split()[-1]
        return not cursor.line[-1].isspace() or word.isidentifier() or word in ("=", "#", "//", "--")
    if echo == ".":
        return text[:1].isalpha() and not cursor.line.endswith("..")
    return echo in (",", ", ", "= ", ": ", "# ", "// ", "-- ")


def _best_balance(cursor: CursorContext, text: str) -> int:
    rest = cursor.rest.strip()
    if not rest:
        return cursor.imbalance(text)
    line = text.partition("\n")[0].rstrip()
    repeats = [rest[:count] for count in range(len(rest) + 1) if line.endswith(rest[:count])]
    return min(cursor.imbalance(line.removesuffix(repeat)) for repeat in repeats)
