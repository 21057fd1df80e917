import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tenon.text import diffs
from tenon.text.diffs import apply_hunks, hunks_between, keep_line_ends, tally, unified_diff
from tenon.text.line_ends import split_lines, with_line_end

lines = st.lists(st.sampled_from(["a\n", "b\n", "c\r\n", "\n", "-- 中\n"]), max_size=20)
texts = st.builds(lambda body, last: "".join(body) + last, lines, st.sampled_from(["", "a"]))


@pytest.mark.parametrize("most_pairs", [diffs._MOST_PAIRS, 0])
@given(lines, lines)
def test_hunks_turn_the_old_lines_into_the_new(most_pairs, old, new):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(diffs, "_MOST_PAIRS", most_pairs)
        assert apply_hunks(old, hunks_between(old, new)) == new


@settings(max_examples=40)
@given(old=texts, new=texts)
def test_git_applies_the_diff(tmp_path_factory, old, new):
    path = tmp_path_factory.mktemp("apply") / "f.txt"
    path.write_bytes(old.encode())
    if diff := unified_diff("f.txt", old, new):
        subprocess.run(
            ["git", "apply", "--whitespace=nowarn"], input=diff.encode(), cwd=path.parent, check=True
        )
    assert path.read_bytes() == new.encode()


@given(texts, texts)
def test_keeping_line_ends_changes_nothing_else(old, new):
    assert with_line_end(keep_line_ends(old, new)) == with_line_end(new)
    assert keep_line_ends(old, with_line_end(old)) == old


def test_new_lines_end_like_their_neighbours():
    assert split_lines(keep_line_ends("a\nb\r\n", "a\nx\nb\n")) == ["a\n", "x\r\n", "b\r\n"]


def test_the_tally_counts_lines_that_look_like_headers():
    assert tally(unified_diff("f", "-- a\nb\n", "++ a\nb\nc\n")) == "+2 -1"
