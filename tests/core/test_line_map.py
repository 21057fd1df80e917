"""Finding a hunk again in a text that the user has changed."""

import random

import pytest

from tenon.text.diffs import apply_to_text, text_hunks
from tenon.text.hunks import Hunk
from tenon.text.line_map import LineMap, LineSpan
from tenon.text.merge import merge


def text_of(letters, end="\n"):
    return "".join(letter + end for letter in letters)


@pytest.mark.parametrize(
    ("current", "span"),
    [
        ("abcdefg", LineSpan(2, 4, touched=False)),
        ("xyabcdefg", LineSpan(4, 6, touched=False)),
        ("bcdefg", LineSpan(1, 3, touched=False)),
        ("abcdexyg", LineSpan(2, 4, touched=False)),
        ("abxcdefg", LineSpan(3, 5, touched=True)),
        ("abcdxefg", LineSpan(2, 4, touched=True)),
        ("abcxdefg", LineSpan(2, 5, touched=True)),
        ("abcxyefg", LineSpan(2, 5, touched=True)),
        ("abxdefg", LineSpan(2, 4, touched=True)),
        ("abefg", LineSpan(2, 2, touched=True)),
        ("ag", LineSpan(1, 1, touched=True)),
        ("", LineSpan(0, 0, touched=True)),
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_the_lines_c_and_d_are_found(current, span, end):
    assert LineMap(text_of("abcdefg"), text_of(current, end)).find(2, 4) == span


def test_a_hunk_is_shown_where_the_merge_applies_it_and_touched_if_the_merge_refuses_it():
    chance = random.Random(1)
    for _ in range(500):
        lines = chance.choices("abcdef", k=20)  # with many repeated lines
        base = text_of(lines)
        start = chance.randrange(20)
        proposed = text_of([*lines[:start], "N", *lines[start + chance.randrange(3) :]])
        for _ in range(chance.randrange(1, 4)):
            place = chance.randrange(len(lines))
            lines[place : place + chance.randrange(3)] = chance.choices("abcx", k=chance.randrange(4))
        current = text_of(lines)

        line_map = LineMap(base, current)
        hunks = text_hunks(base, proposed)
        spans = [line_map.find(hunk.start, hunk.end) for hunk in hunks]
        merged = merge(base, proposed, current)
        assert all(0 <= span.start <= span.end <= len(lines) for span in spans)
        if len(hunks) == 1:
            assert spans[0].touched == bool(merged.conflicts)
        if not any(span.touched for span in spans):
            moved = [Hunk(span.start, span.end, hunk.lines) for span, hunk in zip(spans, hunks, strict=True)]
            assert apply_to_text(current, moved) == merged.text
