import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tenon.text import hunks
from tenon.text.diffs import apply_hunks, apply_to_text, keep_line_ends, tally, text_hunks, unified_diff
from tenon.text.hunks import hunks_between
from tenon.text.line_ends import split_lines, with_line_end

lines = st.lists(st.sampled_from(["a\n", "b\n", "d\n", "e\n", "f\n", "c\r\n", "\n", "-- 中\n"]), max_size=20)
texts = st.builds(lambda body, last: "".join(body) + last, lines, st.sampled_from(["", "a"]))


@pytest.mark.parametrize("most_pairs", [hunks._MOST_PAIRS, 0])
@given(lines, lines)
def test_hunks_turn_the_old_lines_into_the_new(most_pairs, old, new):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(hunks, "_MOST_PAIRS", most_pairs)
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


@pytest.mark.parametrize("top", ["", "@cached\n"])
def test_each_hunk_is_a_change_that_a_person_would_name(top):
    def module(*names):
        return "\n".join(
            f"{top}def {name}(path):\n    check(path)\n    log(path)\n    return path\n" for name in names
        )

    old = module("load", "legacy", "save")
    removal, addition = text_hunks(old, module("load", "save", "reset"))
    assert apply_to_text(old, [removal]) == module("load", "save")
    assert apply_to_text(old, [addition]) == module("load", "legacy", "save", "reset")
    assert "".join(split_lines(old)[removal.start : removal.end]) == module("legacy") + "\n"
