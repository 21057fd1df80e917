"""A streamed reply as tokens that a parser can wait for.

A parser is a generator: it yields when it needs a token that has not arrived. Only runs of text and of
space are split differently by different chunks, so no decision may depend on where those end.
"""

import re
from collections.abc import Generator
from typing import NamedTuple, TypeVar

T = TypeVar("T")
Waiting = Generator[None, None, T]

# Every token that may be held back has a greatest length, which keeps the work for a chunk bounded.
_TOKEN = re.compile(
    r"(?P<open><[A-Za-z_][\w-]{0,63}>)|(?P<close></[A-Za-z_][\w-]{0,63}>)"
    r"|(?P<cut></?(?:[A-Za-z_][\w-]{0,63})?\Z)"
    r"|(?P<ticks>`{1,64})|(?P<tildes>~{1,64})|(?P<newline>\n)|(?P<space>[^\S\n]+)|(?P<text>.[^\n<`~]*)"
)


class Token(NamedTuple):
    kind: str  # a group of _TOKEN, or "end"
    text: str
    offset: int
    starts_line: bool  # only indentation or quote marks come before it

    @property
    def name(self) -> str:
        return self.text.strip("</>") if self.kind in ("open", "close") else ""

    @property
    def ends_line(self) -> bool:
        return self.kind in ("newline", "end")


class TokenStream:
    def __init__(self) -> None:
        self.characters = 0
        self._tokens: list[Token] = []
        self._held = ""
        self._starts_line = True
        self._ended = False

    def add(self, chunk: str, *, last: bool = False) -> None:
        text = self._held + chunk
        offset = self.characters - len(self._held)
        self._held = ""
        self.characters += len(chunk)
        for match in _TOKEN.finditer(text):
            kind = match.lastgroup or "text"
            piece = match.group()
            if not last and kind in ("cut", "ticks", "tildes") and match.end() == len(text):
                self._held = piece
                break
            self._tokens.append(Token(kind, piece, offset + match.start(), self._starts_line))
            if kind == "newline":
                self._starts_line = True
            elif self._starts_line and piece.replace(">", "").strip():
                self._starts_line = False
        self._ended = last

    def at(self, index: int) -> Waiting[Token]:
        while index >= len(self._tokens):
            if self._ended:
                return Token("end", "", self.characters, False)
            yield
        return self._tokens[index]

    def after_space(self, index: int, *, same_line: bool = False) -> Waiting[tuple[int, Token]]:
        """Return the first token from `index` on that is not white space, with its index."""
        while True:
            token = yield from self.at(index)
            if token.kind != "space" and (same_line or token.kind != "newline"):
                return index, token
            index += 1

    def next_of(self, index: int, *kinds: str) -> Waiting[tuple[int, Token]]:
        """Return the first token from `index` on that has one of `kinds`, or the end, with its index."""
        while True:
            token = yield from self.at(index)
            if token.kind in kinds or token.kind == "end":
                return index, token
            index += 1

    def blank_to_line_end(self, index: int) -> Waiting[bool]:
        _, token = yield from self.after_space(index, same_line=True)
        return token.ends_line

    def text(self, start: int, stop: int) -> str:
        return "".join(token.text for token in self._tokens[max(start, 0) : stop])
