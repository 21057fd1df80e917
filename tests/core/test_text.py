from hypothesis import given
from hypothesis import strategies as st

from tenon.text.display import one_line, printable
from tenon.text.line_ends import split_lines


@given(st.text("a\r\n\f\u2028"))
def test_lines_join_to_the_text(text):
    assert "".join(split_lines(text)) == text


def test_only_what_editors_call_a_line_end_is_one():
    assert split_lines("a\fb\u2028c\r\nd\re") == ["a\fb\u2028c\r\n", "d\r", "e"]


def test_control_characters_are_spelled_out():
    assert printable("\x1b[2J中\u202e\t\n") == "\\x1b[2J中\\u202e\t\n"
    assert one_line("a\nb" + "c" * 50, 6) == "a\\nbc…"


def test_a_long_text_is_split_like_a_short_one():
    lines = ["a\r\n", "bb\r", "ccc\n"] * 40_000 + ["x" * 150_000 + "\r\n", "last"]
    assert split_lines("".join(lines)) == lines
