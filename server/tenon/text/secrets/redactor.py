"""Swaps secrets for placeholders. The text keeps its lines, so line numbers mean the same in both."""

import hmac
import json
import re
import threading
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from urllib.parse import quote

from tenon.text.secrets.heuristics import looks_random
from tenon.text.secrets.patterns import Span, shaped_secrets
from tenon.text.secrets.value_search import find_values
from tenon.text.secrets.values import SecretValues

PLACEHOLDER = re.compile(r"\[secret-[0-9a-f]{8}\]")

_WHOLE_WORD_BELOW = 12  # characters; a shorter value may be a part of an ordinary word
_SHORTEST_FRAGMENT = 8
_MOST_REMEMBERED = 200  # Each costs a search of every text.
_ELLIPSES = ("…", "...")
_MOST_ELLIPSES = 2000  # looked at in one text


class Redactor:
    """Hides secrets, from any thread. A value that it has learnt stays secret after its file has changed."""

    def __init__(self, key: Callable[[], bytes]) -> None:
        """`key` keeps a placeholder from confirming a guess at its value."""
        self._key = key
        self._values = frozenset[str]()
        self._weak = frozenset[tuple[str, str]]()
        self._remembered = 0
        self._learning = threading.Lock()
        self._issued: set[str] = set()

    @property
    def generation(self) -> int:
        """A number that grows whenever a new value is learnt."""
        return len(self._values) + len(self._weak)

    def learn(self, values: SecretValues) -> None:
        spellings = {spelling for value in values.distinctive for spelling in _spellings(value)}
        with self._learning:
            self._values |= spellings
            self._weak |= values.weak

    def hide(self, text: str) -> str:
        """Return the text with a placeholder for each secret."""
        return self._replace(text, self._spans(text))

    def hide_parts(self, *parts: str) -> list[str]:
        """Hide the secrets in consecutive parts of one text, also where a secret lies across two."""
        spans = self._spans("".join(parts))
        starts = [start for start, _ in spans]
        ends = [end for _, end in spans]
        hidden = []
        offset = 0
        for part in parts:
            inside = spans[bisect_right(ends, offset) : bisect_left(starts, offset + len(part))]
            clipped = [(max(start - offset, 0), min(end - offset, len(part))) for start, end in inside]
            hidden.append(self._replace(part, [(start, end) for start, end in clipped if start < end]))
            offset += len(part)
        return hidden

    def secrets_in(self, text: str) -> dict[str, str]:
        """Return the text's secrets by their placeholders."""
        spans = list(self._find(text))
        values = {text[start:end] for start, end in (*spans, *_merged(spans))}
        return {self._placeholder(value): value for value in values}

    def has_hidden_in(self, text: str) -> bool:
        """Tell whether the text holds a placeholder that this redactor made."""
        return not self._issued.isdisjoint(PLACEHOLDER.findall(text))

    def _spans(self, text: str) -> list[Span]:
        return _merged(self._find(text)) if len(text) >= 7 else []

    def _find(self, text: str) -> Iterator[Span]:
        shaped = list(shaped_secrets(text, self._weak))
        self._remember(text[start:end] for start, end in shaped)
        placeholders = [found.span() for found in PLACEHOLDER.finditer(text)]
        taken = {position for start, end in placeholders for position in range(start, end)}
        for start, end in (*self._known(text), *self._fragments(text), *shaped):
            # Text often passes more than once, and a placeholder must come through as it is.
            if taken.isdisjoint(range(start, end)):
                yield start, end

    def _remember(self, found: Iterable[str]) -> None:
        """Remember tokens that were told by their shape, since they may come again without it, or cut."""
        new = {value for value in found if looks_random(value)} - self._values
        if new and self._remembered + len(new) <= _MOST_REMEMBERED:
            with self._learning:
                self._values |= new
                self._remembered += len(new)

    def _known(self, text: str) -> Iterator[Span]:
        for start, end in find_values(text, self._values):
            if end - start >= _WHOLE_WORD_BELOW or not _is_inside_a_word(text, start, end):
                yield start, end

    def _fragments(self, text: str) -> Iterator[Span]:
        """Yield what is left of a secret beside an ellipsis, where Tenon or a test runner cut the text."""
        cuts = [span for ellipsis in _ELLIPSES for span in _occurrences(text, ellipsis)]
        if not cuts:
            return
        values = self._values
        reach = max(map(len, values), default=0)
        surroundings = _merged((max(before - reach, 0), after + reach) for before, after in cuts)
        near_cuts = "\n".join(text[start:end] for start, end in surroundings)
        for value in values:
            head = value[:_SHORTEST_FRAGMENT]
            tail = value[-_SHORTEST_FRAGMENT:]
            if head not in near_cuts and tail not in near_cuts:
                continue
            for before, after in cuts:
                start = text.rfind(head, max(before - len(value), 0), before)
                if start >= 0 and value.startswith(text[start:before]):
                    yield start, before
                start = text.find(tail, after, after + len(value))
                if start >= 0 and value.endswith(text[after : start + len(tail)]):
                    yield after, start + len(tail)

    def _replace(self, text: str, spans: list[Span]) -> str:
        pieces = []
        position = 0
        for start, end in spans:
            pieces += [text[position:start], self._placeholder(text[start:end])]
            position = end
        return "".join([*pieces, text[position:]]) if pieces else text

    def _placeholder(self, value: str) -> str:
        digest = hmac.digest(self._key(), value.encode(errors="replace"), "sha256")
        placeholder = f"[secret-{digest.hex()[:8]}]"
        self._issued.add(placeholder)
        return placeholder


def restore(text: str, secrets: dict[str, str]) -> str:
    """Turn these placeholders back into their values. Any other stays."""
    return PLACEHOLDER.sub(lambda found: secrets.get(found[0], found[0]), text)


def _spellings(value: str) -> set[str]:
    """Return the value as it stands in plain text, in JSON, in a traceback and in a URL."""
    return {value, json.dumps(value)[1:-1], repr(value)[1:-1], quote(value, safe="", errors="replace")}


def _is_inside_a_word(text: str, start: int, end: int) -> bool:
    neighbours = text[max(start - 1, 0) : start] + text[end : end + 1]
    return any(character.isascii() and character.isalnum() for character in neighbours)


def _occurrences(text: str, part: str) -> Iterator[Span]:
    end = 0
    for _ in range(_MOST_ELLIPSES):
        start = text.find(part, end)
        if start < 0:
            return
        end = start + len(part)
        yield start, end


def _merged(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged
