import random

import pytest

from tenon.core.errors import ToolError
from tenon.text.line_ends import with_line_end
from tenon.text.search_replace import replace_string


@pytest.mark.parametrize(
    ("text", "old", "new", "expected"),
    [
        ("    if a:\n        b\n", "  if a:\n        b", "  if c:\n        d", "    if c:\n        d\n"),
        ("a\r\nb\r\n", "a", "a\nx", "a\r\nx\r\nb\r\n"),
        ("a\r\nb", "b", "b\nx", "a\r\nb\r\nx"),
        ("a\nb\n", "a\r\nb", "a\r\nc", "a\nc\n"),
        ("a\rb\r", "a\nb", "c\nd", "c\rd\r"),
        ("a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "A\nB\nC\nD", "A\r\nB\nC\r\nD\n"),
        ("a\r\nb\nc\r\nd\n", "a\nb\nc\n", "x\na\nb\nc\n", "x\r\na\r\nb\nc\r\nd\n"),
        ("a\r\nb\nc\r\n", "a\nb\nc", "b\nc", "b\nc\r\n"),
        ("a\r\nb\r\n", "\nb", "", "a\r\n"),
        ("a # note\nb\n", " # note", "", "a\nb\n"),
        ("a\nb", "b\n", "c\n", "a\nc"),
        ("“one” – “two”\n", '"one" - "two"', '"1" - "2"', "“1” – “2”\n"),
        ("‘a’ 'a'\n", "'a'", "'b'", "‘a’ 'b'\n"),
        ("a.*b\n", ".*", r"\1$&", "a\\1$&b\n"),
    ],
)
def test_only_the_string_changes(text, old, new, expected):
    assert replace_string(text, old, new).text == expected


def test_each_occurrence_takes_the_end_of_its_own_line():
    replaced = replace_string("a\r\na\n", "a", "b\nc", everywhere=True)
    assert (replaced.text, replaced.count) == ("b\r\nc\r\nb\nc\n", 2)


@pytest.mark.parametrize(
    ("text", "old", "new", "said"),
    [
        ("x\r\na\r\ny\r\na\r\n", "a", "b", "2 places, at lines 2, 4"),
        ("aaa\n", "aa", "b", "2 places, at line 1"),
        ("total = 1\n", "totl = 1", "b", "1 | total = 1"),
        ("\ttotal = 1\n", "    total = 1", "b", "white space"),
        ("total = 1\n", "1 | total = 1", "b", "Line numbers"),
        ("", "a", "b", "not in the file"),
        ("a\n", " \n", "b", "not in the file"),
        ("a\n", "a", "a", "the same"),
        ("a()\nb()\nc()\n", "a()\nb()\nc()", "x()\n# ... rest of the code unchanged", "placeholder"),
    ],
)
def test_a_refusal_says_why(text, old, new, said):
    with pytest.raises(ToolError) as refusal:
        replace_string(text, old, new)
    assert said in str(refusal.value)


def test_apart_from_line_ends_it_is_plain_replacement():
    chance = random.Random(1)
    for _ in range(500):
        text = "".join(chance.choices(["a", "b", " ", "\n", "\r\n"], k=20))
        plain = with_line_end(text)
        start = chance.randrange(len(plain))
        old = plain[start : start + chance.randint(1, 6)]
        new = "c" + "".join(chance.choices("ab\n", k=chance.randrange(5)))
        assert with_line_end(replace_string(text, old, new, everywhere=True).text) == plain.replace(old, new)
