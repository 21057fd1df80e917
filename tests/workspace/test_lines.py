from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from tenon.text import lines as module
from tenon.text.diffs import apply_to_text, text_hunks
from tenon.text.hunks import hunks_between
from tenon.text.line_ends import split_lines
from tenon.text.lines import Lines

TEXT = st.lists(st.sampled_from(["a", "中", "\n", "\n", "\r\n", "\r"]), max_size=16).map("".join)


@given(TEXT, st.integers(0, 4), st.data())
def test_blocks_of_any_size_give_the_lines_of_the_whole(text, block, data):
    with patch.object(module, "_BLOCK", block):
        lines = Lines(text)
        for _ in range(4):
            whole = split_lines(text)
            start, stop = sorted(data.draw(st.integers(0, len(whole) + 1)) for _ in "ab")
            assert (lines.text(), len(lines), lines[start:stop]) == (text, len(whole), whole[start:stop])
            assert lines.offset(start) == len("".join(whole[:start]))
            line, offset = lines.start_near(len(text))
            assert offset == len("".join(whole[:line])) and line < max(len(whole), 1)
            new = data.draw(TEXT)
            lines.replace(start, stop, new)
            text = "".join([*whole[:start], new, *whole[stop:]])


@given(TEXT, TEXT, TEXT, TEXT)
def test_leaving_out_the_shared_ends_changes_no_hunk(head, one, other, tail):
    old, new = head + one + tail, head + other + tail
    hunks = text_hunks(old, new)
    assert hunks == hunks_between(split_lines(old), split_lines(new))
    assert apply_to_text(old, hunks) == new


def test_a_small_change_to_a_large_text_splits_little_of_it(monkeypatch):
    old = "".join(f"row {number}\n" for number in range(100_000))
    new, sizes, split = old.replace("row 50000\n", "changed\n"), [], Lines.split
    monkeypatch.setattr(Lines, "split", lambda self, text: sizes.append(len(text)) or split(self, text))
    assert apply_to_text(old, text_hunks(old, new)) == new
    assert 0 < sum(sizes) < len(old) / 20
