"""Where a suggestion ends: before what the buffer already has, and before the next function."""

import re

from tenon.suggest.postprocess.cursor import CursorContext
from tenon.suggest.postprocess.prefix_overlap import offset_after, without_whitespace
from tenon.suggest.postprocess.syntax import CLOSER, DEFINITION, PROSE_LANGUAGES, indent_width, scan

_ECHO_LINES = 3
_PREFACE = re.compile(r"\s*(?:@|#|//|--|/?\*)")  # a decorator or a comment


def end_in_line(cursor: CursorContext, text: str) -> tuple[str, bool]:
    """Return one line that leaves the rest of the cursor's line whole, and whether that line has ended."""
    line, ended, more = text.partition("\n")
    if not line.strip():
        return "", False
    reply = without_whitespace(line)
    rest = without_whitespace(cursor.rest)
    candidates = []
    for count in range(min(len(reply), len(rest)), 0, -1):
        if reply.endswith(rest[:count]):
            kept = line[: len(line) - offset_after(line[::-1], count)]
            if _repeats_rest(cursor, kept, rest[:count], count == len(rest)):
                candidates.append(kept)
    candidates.append(line)
    if rest[0] in ")]}'\"`":
        # The reply closed the statement in its own way.
        closers = list(re.finditer(re.escape(rest[0]), line))
        candidates += [line[: closer.start()] for closer in reversed(closers[-4:])]
    best = min(candidates, key=cursor.imbalance)
    if cursor.imbalance(best) > cursor.imbalance("") and (more.strip() or not cursor.in_prose):
        opens = scan(best, cursor.language, cursor.nesting)
        if more.strip() or opens.errors or opens.quote or len(opens.brackets) > len(cursor.nesting.brackets):
            return "", bool(ended)
    space_follows = cursor.rest[0] in " \t" and not cursor.rest.startswith("  ")
    return best.rstrip() if space_follows else best, bool(ended)


def _repeats_rest(cursor: CursorContext, kept: str, echo: str, whole: bool) -> bool:
    if whole and (len(echo) > 2 or not echo[0].isalnum()):
        return True
    if not re.match(r"\w", echo):
        return echo[0] != "." or len(echo) > 1
    following = cursor.rest[offset_after(cursor.rest, len(echo)) :]
    splits_word = re.search(r"\w$", kept) or re.fullmatch(r"\w\w", echo[-1] + following[:1])
    return not splits_word and bool(kept.strip() or whole)


def end_block(cursor: CursorContext, text: str) -> tuple[str, bool]:
    """Return the lines that belong at the end of the cursor's line, and whether the reply went past them."""
    lines = text.rstrip().split("\n")
    stop = _next_definition(cursor, lines)
    repeats = _repeated_lines(cursor, lines, stop)
    endings = [*repeats, (stop, stop < len(lines))]
    leaves = indent_width(lines[stop - 1]) < indent_width(cursor.line + lines[0])
    if stop > 1 and leaves and CLOSER.match(lines[stop - 1]) and any(line.strip() for line in cursor.below):
        endings.append((stop - 1, stop < len(lines)))
    if len(endings) > 1:
        endings.sort(key=lambda ending: cursor.imbalance("\n".join(lines[: ending[0]])))
    count, certain = endings[0]
    return "\n".join(lines[:count]).rstrip(), certain


def _repeated_lines(cursor: CursorContext, lines: list[str], stop: int) -> list[tuple[int, bool]]:
    """Return each line from which the reply copies the lines below, and whether that is certain."""
    below = [line.rstrip() for line in cursor.below if line.strip()]
    if not below:
        return []
    whole = [cursor.line + lines[0], *lines[1:]]
    found = []
    for start, line in enumerate(whole[: stop + 1]):
        if line.strip() != below[0].strip() or (start == 0 and cursor.line.strip()):
            continue
        if (
            indent_width(line) != indent_width(below[0])
            and not CLOSER.match(line)
            and (start == 0 or indent_width(line) > indent_width(whole[0]))
        ):
            continue
        reply = [line.strip() for line in whole[start:] if line.strip()]
        same = 0
        while same < min(len(reply), len(below)) and reply[same] == below[same].strip():
            same += 1
        cut_short = (
            same == len(reply) - 1 and same < len(below) and below[same].strip().startswith(reply[same])
        )
        sure = sum(len(line) > 8 for line in reply[:same]) >= _ECHO_LINES
        nothing_follows = not any(map(str.strip, whole[start:stop][same:]))
        if sure or same in (len(reply), len(below)) or cut_short or nothing_follows:
            found.append((start, sure))
    return found


def _next_definition(cursor: CursorContext, lines: list[str]) -> int:
    """Return the index of the line at which the reply leaves the function being written."""
    if len(lines) == 1 or cursor.language in PROSE_LANGUAGES:
        return len(lines)
    current = cursor.line + lines[0]
    level = indent_width(current)
    function_indent = _function_indent(cursor, current)
    nesting = cursor.nesting
    has_code = bool(current.strip()) and not _PREFACE.match(current)
    for index in range(1, len(lines)):
        nesting = scan(lines[index - 1] + "\n", cursor.language, nesting)
        line = lines[index]
        if not line.strip() or nesting.quote or CLOSER.match(line):
            continue
        preface = _PREFACE.match(line)
        defines = DEFINITION.match(line) or line.startswith(("@", "/**", "---"))
        gap = not lines[index - 1].strip()
        if has_code or indent_width(line) < level:
            if indent_width(line) <= function_indent and line.strip() != "{" and (gap or not preface):
                return index
            if (
                function_indent < 0
                and indent_width(line) <= level
                and (defines or (not indent_width(line) and level))
                and gap
            ):
                return index
        has_code = has_code or not preface
        if function_indent < 0 and indent_width(line) <= level and DEFINITION.match(line):
            function_indent = indent_width(line)
    return len(lines)


def _function_indent(cursor: CursorContext, current: str) -> int:
    """Return the indentation of the definition around the cursor, or -1."""
    limit = indent_width(current) + 1
    for line in (current, *reversed(cursor.above)):
        if line.strip() and indent_width(line) < limit and (line is current or not CLOSER.match(line)):
            limit = indent_width(line)
            if DEFINITION.match(line):
                return limit
    return -1
