"""Text that is safe to show."""

import re
from collections.abc import Iterable

_DISGUISING = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u180e\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff\ud800-\udfff]"
)
_MOST_NAMED = 12


def printable(text: str) -> str:
    """Escape control characters and bidirectional marks. Tabs and newlines stay."""
    return _DISGUISING.sub(lambda found: found.group().encode("unicode_escape").decode(), text)


def literal(text: str) -> str:
    """Escape every character of a command that is invisible or only looks like a space."""
    return "".join(
        char if char.isprintable() or char in "\n\t" else char.encode("unicode_escape").decode()
        for char in text
    )


def one_line(text: str, limit: int = 200) -> str:
    """Turn the text into a printable label of one line."""
    return shorten(printable(text[: limit + 1]).replace("\n", "\\n").replace("\t", " "), limit)


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def count(number: int, noun: str) -> str:
    """Return the number with its noun, such as "1 file" or "1,200 files"."""
    plural = "es" if noun.endswith(("ch", "s")) else "s"
    return f"{number:,} {noun}{'' if number == 1 else plural}"


def listed(names: Iterable[str]) -> str:
    all_names = list(names)
    shown = one_line(", ".join(all_names[:_MOST_NAMED]), 1000)
    hidden = len(all_names) - _MOST_NAMED
    return f"{shown} and {hidden:,} more" if hidden > 0 else shown
