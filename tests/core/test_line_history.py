"""Telling a task's lines from the user's, through any mix of their changes."""

import itertools
import random

import pytest

from tenon.text.line_history import LineHistory


@pytest.mark.parametrize(
    ("versions", "shown", "reverted"),
    [
        (["a\nb", "a\nb\nc", "a\nb\nc"], [(("b",), ("b", "c"))], "a\nb"),
        (["a\nb\n", "a\nB\n", "a\r\nB\r\n"], [(("b",), ("B",))], "a\r\nb\r\n"),
        (["a\nb\n", "a\nB\n", "a\nb\n"], [], "a\nb\n"),
        (["a\n", "a\nf(x,y)\n", "a\nf(x, y)\n"], [((), ("f(x, y)",))], "a\n"),
        (["a\nb\n", "A\nB\n", "u\nA\nB\n", "u\nA\nb\n", "u\nA\nb\n"], [(("a",), ("A",))], "u\na\nb\n"),
    ],
    ids=["no final newline", "converted", "reverted by hand", "formatted", "partly put back"],
)
def test_what_stands_of_a_change(versions, shown, reverted):
    history = LineHistory(versions)
    hunks = history.hunks()
    assert [(hunk.removed, hunk.added) for hunk in hunks] == shown
    assert history.without(hunks, len(versions) - 1) == reverted


def test_reverting_every_hunk_leaves_exactly_the_users_lines():
    rng = random.Random(0)
    numbers = itertools.count()
    for _ in range(300):
        lines = [f"user {next(numbers)}\n" for _ in range(8)]
        users = set(lines)
        versions = ["".join(lines)]
        for author in ["task", "user"] * rng.randint(1, 3):
            for _ in range(rng.randint(0, 3)):
                start = rng.randint(0, len(lines))
                span = slice(start, start + rng.randint(0, 2))
                new = [f"{author} {next(numbers)}\n" for _ in range(rng.randint(0, 2))]
                if author == "user":
                    users = users - set(lines[span]) | set(new)
                lines[span] = new
            versions.append("".join(lines))
        history = LineHistory(versions)
        hunks = history.hunks()
        added = [line for hunk in hunks for line in hunk.added]
        assert added == [line.strip() for line in lines if line.startswith("task")]
        reverted = history.without(hunks, len(versions) - 1).splitlines(keepends=True)
        assert sorted(reverted) == sorted(users)
        assert [line for line in reverted if line in lines] == [line for line in lines if line in users]
