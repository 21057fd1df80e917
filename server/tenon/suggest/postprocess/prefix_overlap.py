"""Where a suggestion starts: after what it repeats."""

import re

from tenon.suggest.postprocess.cursor import CursorContext
from tenon.suggest.postprocess.syntax import CLOSER, OPENER, width
from tenon.text.line_ends import margin_of


def squeeze(text: str) -> str:
    return "".join(text.split())


def offset_after(text: str, count: int) -> int:
    """The offset just past the first `count` characters that are not white space."""
    at = 0
    while count and at < len(text):
        piece = text[at : at + count]
        at += len(piece)
        count -= len(squeeze(piece))
    return at


def may_be_echo(cursor: CursorContext, code: str) -> bool:
    """Whether all of the reply so far could be repeating text on its way to the cursor."""
    said, near = squeeze(code), squeeze(cursor.before)
    if said in near:
        return True
    from_afar = said.startswith(squeeze(cursor.file_start)[: len(said)]) or near[:80] in said
    return from_afar and near[-80:] not in said


def drop_echo(cursor: CursorContext, code: str, chat: bool) -> tuple[str, str | None]:
    """The code past its repetition of the buffer, and the indentation it gave a repeated cursor line."""
    said, near = squeeze(code), squeeze(cursor.before)
    typed = len(squeeze(cursor.line))
    for count in _overlaps(near, said):
        at = offset_after(code, count)
        start = len(cursor.before) - offset_after(cursor.before[::-1], count)
        whole_lines = not cursor.before[:start].rpartition("\n")[2].strip()
        echo, text = cursor.before[start:], code[at:]
        if not typed:
            skipped = re.match(r"[ \t]*(?:\n|\Z)(?:[ \t]*\n)*", text)
            if skipped and whole_lines and not _own_closers(cursor, echo, code):
                return text[skipped.end() :], None
            continue
        if cursor.line[-1].isspace():
            if re.fullmatch(r"\w\w", code[at - 1 : at + 1]):
                continue
            text = text.lstrip(" \t")
        if count == typed and chat and re.match(r'\s*(?:"""|/\*\*|---@)', code):
            return text, margin_of(code)
        if whole_lines and (
            re.search(r"\w|^(?:#|//|--|[?:] )", echo) or (cursor.margin and code.startswith(cursor.line))
        ):
            if count <= 3 and echo.isdigit():
                continue
            return text, margin_of(code[:at].rpartition("\n")[2])
        if chat and count <= typed and _repeats_part_of_line(cursor, start, code, text):
            return text, ""
    if typed > 3 and code.lstrip("\n").partition("\n")[0] in cursor.above:
        # The reply quoted the function, but not faithfully.
        line = re.search(rf"\n([ \t]*){re.escape(cursor.line.lstrip())}", code)
        if line and not OPENER.search(cursor.line) and cursor.line not in cursor.above:
            return code[line.end() :], line[1]
    if not cursor.line.strip():
        return re.sub(r"\A(?:[ \t]*\n)+", "", code) if cursor.line else code, None
    return code, None


def _overlaps(near: str, said: str) -> list[int]:
    """Each length at which the reply's start is the end of the buffer, longest first."""
    if not near:
        return []
    counts = [count for count in range(1, min(8, len(near))) if near[-count:] == said[:count]]
    at = -1
    while (at := said.find(near[-8:], at + 1)) >= 0:
        count = at + len(near[-8:])
        if near.endswith(said[:count]) or (len(near) > 200 and said.endswith(near, 0, count)):
            counts.append(count)
    return counts[::-1]


def _own_closers(cursor: CursorContext, echo: str, code: str) -> bool:
    if re.search(r"\w", re.sub(r"\bend\b", "", echo)) or not CLOSER.match(echo):
        return False
    return width(code) != width(cursor.previous) or not width(code)


def _repeats_part_of_line(cursor: CursorContext, start: int, code: str, text: str) -> bool:
    echo = cursor.before[start:]
    if re.fullmatch(r"\w\w", cursor.before[max(0, start - 1) : start + 1]):
        return False
    if echo[0].isdigit() or (code[0].isspace() and not echo[-1].isspace() and echo.isalnum()):
        return False
    if len(echo) > 30 or re.fullmatch(r"[.$@]?\w+", echo):
        return len(echo) > 1 or cursor.has_word(re.split(r"\W", code)[0]) or not cursor.has_word(echo + code)
    if re.search(r"[()\[\]{}'\"`]", echo):
        kept, dropped = _best_balance(cursor, code), _best_balance(cursor, text)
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
