"""What the buffer looks like around the cursor."""

import re
from collections import Counter
from functools import cached_property
from itertools import pairwise

from tenon.suggest.postprocess.syntax import (
    CLOSER,
    OPENER,
    PROSE_LANGUAGES,
    Nesting,
    indent_width,
    quotes,
    scan,
)
from tenon.text.line_ends import margin_of

_NEAR = 2000
_STATEMENT_LINES = 30


class CursorContext:
    def __init__(self, before: str, after: str, language: str) -> None:
        self.language = language
        self.file_start = before[:_NEAR].removeprefix("\ufeff").replace("\r\n", "\n")
        start = max(0, len(before) - _NEAR)
        if start:
            start = before.find("\n", start, len(before) - 200) + 1 or start
        self._far = before[:start]
        self.before = before[start:].removeprefix("\ufeff").replace("\r\n", "\n")
        self.after = after[:_NEAR].replace("\r\n", "\n")
        self.line_end = "\r\n" if "\r\n" in before[start:] or "\r\n" in after[:_NEAR] else "\n"
        *self.above, self.line = self.before.split("\n")
        self.rest, *self.below = self.after.split("\n")
        self.previous = next((line for line in reversed(self.above) if line.strip()), "")
        self.margin = margin_of(self.line)

    def mentions(self, text: str) -> bool:
        return text in self.before or text in self.after

    def has_word(self, word: str) -> bool:
        # The underscore keeps the half-typed word at the cursor from counting.
        text = f"{self.before}_ {self.after}"
        return bool(re.search(rf"{re.escape(word)}\b(?<!\w{re.escape(word)})", text))

    @cached_property
    def nesting(self) -> Nesting:
        nesting = scan("\n" + self.before, self.language, Nesting(quote=self._far_quote()))
        nesting.errors = 0
        return nesting

    def _far_quote(self) -> str:
        """Return the end mark of the long string or comment that the near text starts in."""
        for start, end in quotes(self.language).items():
            if start == end and start in ('"""', "`"):
                if self._far.count(start) % 2:
                    return end
            elif end not in (start, "\n"):
                opened = max(self._far.rfind(lead + start, -4 * _NEAR) for lead in " \n")
                if opened >= 0 and end not in self._far[opened:]:
                    return end
        return ""

    @property
    def in_prose(self) -> bool:
        return self.language in PROSE_LANGUAGES or bool(self.nesting.quote)

    @cached_property
    def indent_unit(self) -> str:
        """One level of indentation, or nothing if the text does not show it."""
        lines = [line for line in (*self.above, self.line + "x", *self.below) if line.strip()]
        if sum(line[0] == "\t" for line in lines) > sum(line[:2] == "  " for line in lines):
            return "\t"
        steps = Counter(
            indent_width(body) - indent_width(header)
            for header, body in pairwise(lines)
            if OPENER.search(header.rstrip()[-60:])
        )
        return " " * next((step for step, _ in steps.most_common() if 1 < step <= 8), 0)

    @cached_property
    def _statement_end(self) -> tuple[str, int]:
        """The text up to the next statement, and that statement's indentation."""
        base = indent_width(self.line)
        for closer, indent in reversed(self.nesting.brackets):
            if closer not in ")]" and self.language != "python":
                break
            base = min(base, indent)
        for count, line in enumerate(self.below):
            if (
                line.strip()
                and not CLOSER.match(line)
                and (indent_width(line) <= base or count > _STATEMENT_LINES)
            ):
                return "\n".join([self.rest, *self.below[:count], ""]), indent_width(line)
        return self.after + "\n", 0

    def imbalance(self, text: str) -> int:
        """Count the wrong brackets and quotes with `text` inserted. Indentation says what stays open."""
        following, indent = self._statement_end
        end = scan(text + following, self.language, self.nesting)
        wanted = sum(opened < indent for _, opened in self.nesting.brackets)
        kept = sum(opened < indent for _, opened in end.brackets)
        unclosed = bool(end.quote) and not (end.quote in self.after[len(following) :] and self.nesting.quote)
        return end.errors + unclosed + len(end.brackets) - kept + max(0, wanted - kept)
