import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenon.text.merge import MergeResult, merge

SIZE = 8
changes = st.dictionaries(st.integers(0, SIZE - 1), st.sampled_from(["drop", "swap", "add"]), max_size=3)


def text(**by_author):
    """The base, with each author's changes. Every line is unique."""
    lines = [f"line {number}\n" for number in range(SIZE)]
    for author, chosen in by_author.items():
        for number, how in chosen.items():
            new = f"{author} {number}\n"
            lines[number] = {"drop": "", "swap": new, "add": lines[number] + new}[how]
    return "".join(lines)


@pytest.mark.parametrize("adjacent_conflicts", [True, False])
@given(changes, changes)
def test_the_users_changes_always_stand(adjacent_conflicts, agent, user):
    base, current = text(), text(user=user)
    merged = merge(base, text(agent=agent), current, adjacent_conflicts=adjacent_conflicts)
    before, typed, after = (set(one.splitlines()) for one in (base, current, merged.text))
    assert typed - before <= after
    assert not (before - typed) & after
    assert merged.conflicts or set(text(agent=agent).splitlines()) - before <= after


@given(changes, changes)
def test_changes_that_are_apart_both_apply(agent, user):
    user = {line: how for line, how in user.items() if all(abs(line - other) > 1 for other in agent)}
    assert merge(text(), text(agent=agent), text(user=user)) == MergeResult(text(agent=agent, user=user))


@pytest.mark.parametrize(
    ("current", "expected"),
    [
        ("a\nmine\nc\nd\n", MergeResult("a\nmine\nc\nd\n", (2,))),
        ("a\nb\nmine\nd\n", MergeResult("a\nb\nmine\nd\n", (3,))),
        ("a\nB\nc\nmine\n", MergeResult("a\nB\nc\nmine\n")),
        ("a\r\nb\r\nc\r\nd\r\n", MergeResult("a\r\nB\r\nc\r\nd\r\n")),
        ("a\nb\nc\nd", MergeResult("a\nB\nc\nd")),
    ],
    ids=["same line", "next line", "same change", "line ends converted", "final newline dropped"],
)
def test_a_change_to_the_second_line(current, expected):
    assert merge("a\nb\nc\nd\n", "a\nB\nc\nd\n", current) == expected
