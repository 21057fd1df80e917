"""Fits a model's text into the selection's place: without repeated context, and at the right indentation."""

import re
from dataclasses import replace

from tenon.inline_edit.target import Excerpt
from tenon.suggest.postprocess.syntax import CLOSER, PROSE_LANGUAGES, indent_width, opens_block
from tenon.text.line_ends import margin_of
from tenon.text.search_replace.indentation import reindent

_ENDS_STATEMENT = re.compile(r"""[\w)\]};:{"']$""")
_STARTS_STATEMENT = re.compile(r"(?:\t+| {2,})?[\w@]|\s*\n|(?:#|//|--)")


def fit(text: str, excerpt: Excerpt, *, keeps_indentation: bool = False) -> str:
    """Return the text that replaces the selection. With `keeps_indentation`, the model's own counts."""
    is_insertion = not excerpt.selected.strip()
    lines = text.split("\n")
    if not is_insertion:
        lines = _without_blank_edges(lines)
    own_lines = _without_lines_above(lines, excerpt)
    text = _without_prefix("\n".join(own_lines), excerpt)
    has_echo = text != "\n".join(lines)
    if not text.strip():
        return ""

    starts_new_line = is_insertion and not has_echo and _is_next_statement(text, excerpt)
    if starts_new_line:
        below = replace(excerpt, before=f"{excerpt.before}\n", after=excerpt.after or "\n")
        return "\n" + fit(text.removeprefix("\n"), below, keeps_indentation=keeps_indentation)

    lines = text.split("\n")
    if not keeps_indentation:
        lines = _indented(lines, excerpt)
    lines = _without_lines_below(lines, excerpt, has_echo=has_echo)
    text = "\n".join(lines)
    if is_insertion and not excerpt.prefix:
        return _as_whole_lines(text, excerpt)
    text = _without_suffix(text, excerpt)
    if excerpt.prefix and (not is_insertion or excerpt.prefix.endswith(" ")):
        text = text.lstrip(" \t")
    return text.rstrip() if excerpt.suffix and not is_insertion else text


def _is_next_statement(text: str, excerpt: Excerpt) -> bool:
    """Tell whether text for the end of a finished line belongs below that line."""
    if excerpt.suffix or excerpt.language in PROSE_LANGUAGES:
        return False
    is_statement = _ENDS_STATEMENT.search(excerpt.prefix) and _STARTS_STATEMENT.match(text)
    return bool(is_statement) and excerpt.open_quote in ("", "\n")


def _as_whole_lines(text: str, excerpt: Excerpt) -> str:
    """Finish text that is inserted at the start of a line."""
    if not excerpt.suffix:
        return text if excerpt.after else f"{text}\n"
    joins_line = text.endswith(" ") and not margin_of(excerpt.suffix)  # as `async ` does
    return text if joins_line else f"{text}\n"


# Context that the model has repeated


def _without_lines_above(lines: list[str], excerpt: Excerpt) -> list[str]:
    above = _stripped(excerpt.lines_above)
    selected = _stripped(excerpt.selected.split("\n"))
    written = _stripped(lines)
    for size in range(min(len(above), len(written) - 1), 0, -1):
        if written[:size] == above[-size:] and written[:size] != selected[:size]:
            return _without_blank_edges(lines[_nonblank_numbers(lines)[size] :])
    return lines


def _without_lines_below(lines: list[str], excerpt: Excerpt, *, has_echo: bool) -> list[str]:
    """Compare with the indentation, since an inner block ends as the outer one does."""
    is_above_line = not excerpt.selected and not excerpt.prefix
    following = excerpt.after.split("\n") if is_above_line else excerpt.lines_below
    below = [line.rstrip() for line in following if line.strip()]
    selected = [line.rstrip() for line in excerpt.selected.split("\n") if line.strip()]
    numbers = _nonblank_numbers(lines)
    written = [lines[number].rstrip() for number in numbers]
    for size in range(min(len(below), len(written) - 1), 0, -1):
        if written[-size:] != below[:size]:
            continue
        # The selection may end with such lines itself. Then only a second copy is a repetition.
        if selected[-size:] == below[:size] and written[-2 * size : -size] != below[:size]:
            continue
        kept = lines[: numbers[-size - 1] + 1]
        gain = _imbalance("\n".join(lines), excerpt) - _imbalance("\n".join(kept), excerpt)
        only_closes = all(map(CLOSER.match, written[-size:]))
        if gain > 0 or not only_closes or (has_echo and gain == 0):
            return kept
    return lines


def _without_prefix(text: str, excerpt: Excerpt) -> str:
    prefix = excerpt.prefix.lstrip()
    if not prefix or not text.lstrip().startswith(prefix) or excerpt.selected.startswith(prefix):
        return text
    return text.lstrip().removeprefix(prefix)


def _without_suffix(text: str, excerpt: Excerpt) -> str:
    suffix = excerpt.suffix.rstrip()
    if not suffix or not text.rstrip().endswith(suffix):
        return text
    kept = text.rstrip().removesuffix(suffix)
    gain = _imbalance(text, excerpt) - _imbalance(kept, excerpt)
    return kept if gain > 0 or (gain == 0 and not excerpt.selected.endswith(suffix)) else text


def _imbalance(text: str, excerpt: Excerpt) -> int:
    """Count the brackets and quotes that the text leaves open, or closes, unlike the selection."""

    def surplus(character: str) -> int:
        return text.count(character) - excerpt.selected.count(character)

    brackets = sum(abs(surplus(opener) - surplus(closer)) for opener, closer in ("()", "[]", "{}"))
    return brackets + sum(surplus(quote) % 2 for quote in "\"'`")


# Indentation


def _indented(lines: list[str], excerpt: Excerpt) -> list[str]:
    """Restore indentation that the model has lost or doubled. Any other may be what the user asked for."""
    selected = [line for line in excerpt.selected.split("\n") if line.strip()]
    if excerpt.prefix:
        return [lines[0], *_continuation(lines[1:], selected[1:], excerpt)]
    written = [line for line in lines if line.strip()]
    expected = selected or [_margin_at_cursor(excerpt) + "x"]
    wanted = min(map(margin_of, expected), key=indent_width)
    given = min(map(margin_of, written), key=indent_width)
    first_shift = indent_width(written[0]) - indent_width(expected[0])
    if first_shift < 0 and not margin_of(written[0]) and _is_rest_in_place(written, expected):
        first = lines.index(written[0])
        return [*lines[:first], margin_of(expected[0]) + written[0], *lines[first + 1 :]]
    is_lost = not given and first_shift < 0
    is_doubled = bool(selected) and 0 < first_shift == indent_width(given) - indent_width(wanted)
    has_other_characters = bool(given and wanted) and given[0] != wanted[0]
    if is_lost or is_doubled or has_other_characters:
        nearby = [*excerpt.lines_above[-50:], *selected, *excerpt.lines_below[:50]]
        return reindent([f"{given}x"], lines, [f"{wanted}x"], nearby) or lines
    return lines


def _is_rest_in_place(written: list[str], expected: list[str]) -> bool:
    """Tell whether only the first line has lost its margin, as when a reply is trimmed."""
    if len(written) < 2:
        return False
    least = min(map(indent_width, expected))
    if least == 0 and written[0].split()[0] != expected[0].split()[0]:
        return False  # The text may begin with another of the selection's lines, which has no margin.
    if opens_block(written[0]) and indent_width(written[1]) <= indent_width(expected[0]):
        return False
    return min(map(indent_width, written[1:])) >= least


def _continuation(lines: list[str], selected: list[str], excerpt: Excerpt) -> list[str]:
    """Indent the later lines of a text that starts in the middle of a line, if the model has not."""
    is_lost = any(line.strip() and not margin_of(line) for line in lines) and all(map(margin_of, selected))
    if not is_lost or excerpt.open_quote:
        return lines
    margin = margin_of(excerpt.prefix)
    return [margin + line if line.strip() else line for line in lines]


def _margin_at_cursor(excerpt: Excerpt) -> str:
    """Return the least indentation that new lines at the cursor can have."""
    if excerpt.selected or excerpt.language in PROSE_LANGUAGES:
        return excerpt.selected
    above = next((line for line in reversed(excerpt.lines_above) if line.strip()), "")
    below = next((line for line in excerpt.after.split("\n") if line.strip()), "")
    if opens_block(above) and indent_width(below) <= indent_width(above):
        return margin_of(above) + ("\t" if "\n\t" in excerpt.before + excerpt.after else "    ")
    return margin_of(above if CLOSER.match(below) else below)


def _stripped(lines: list[str]) -> list[str]:
    return [line.strip() for line in lines if line.strip()]


def _nonblank_numbers(lines: list[str]) -> list[int]:
    return [number for number, line in enumerate(lines) if line.strip()]


def _without_blank_edges(lines: list[str]) -> list[str]:
    numbers = _nonblank_numbers(lines)
    return lines[numbers[0] : numbers[-1] + 1] if numbers else []
