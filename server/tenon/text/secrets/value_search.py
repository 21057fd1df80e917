"""Finds known values in a text. A long text is read once, however many values there are."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

from tenon.text.secrets.patterns import Span

_PIECE = 2**16  # characters
_FEW_VALUES = 16  # Searching for each of so few is quicker than using the index.
_WORD = 8  # bytes, which are compared as one number
# A value of this length covers a whole word of the text, wherever it starts.
_SHORTEST_INDEXED = 2 * _WORD - 1


def find_values(text: str, values: frozenset[str]) -> Iterator[Span]:
    """Yield where the values occur, in no order."""
    if len(text) < _PIECE or len(values) < _FEW_VALUES:
        for value in values:
            yield from _starting_in(text, value, 0, len(text))
        return
    values_by_word = _values_by_word(values)
    short_values = {value for value in values if len(value) < _SHORTEST_INDEXED}
    for start in range(0, len(text), _PIECE):
        candidates = set(short_values)
        for word in values_by_word.keys() & _words(text[start : start + _PIECE + _WORD]):
            candidates.update(values_by_word[word])
        for value in candidates:
            yield from _starting_in(text, value, start, start + _PIECE)


def _starting_in(text: str, value: str, start: int, end: int) -> Iterator[Span]:
    limit = end + len(value) - 1
    while (start := text.find(value, start, limit)) >= 0:
        yield start, start + len(value)
        start += len(value)


@lru_cache(4)
def _values_by_word(values: frozenset[str]) -> dict[int, list[str]]:
    """Return the longer values by each word that may be the first one that they cover."""
    values_by_word = defaultdict(list)
    for value in values:
        if len(value) >= _SHORTEST_INDEXED:
            for offset in range(_WORD):
                (word,) = _words(value[offset : offset + _WORD])
                values_by_word[word].append(value)
    return values_by_word


def _words(text: str) -> "memoryview[int]":
    """Return the text's whole words. One byte stands for each character, so that the positions stay."""
    data = text.encode("ascii", "replace")
    return memoryview(data[: len(data) - len(data) % _WORD]).cast("Q")
