from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tenon.core.errors import ToolError
from tenon.text.search_replace import ReplaceResult, apply_diff, blocks


def block(search, replace):
    """`None` stands for no lines at all."""
    search, replace = ("" if half is None else half + "\n" for half in (search, replace))
    return f"<<<<<<< SEARCH\n{search}=======\n{replace}>>>>>>> REPLACE\n"


CONFLICT = "<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs"
EXAMPLE = block("p", "q").rstrip()

APPLIED = {
    "mixed ends": ("a \r\nb\nc\rd\n", block("a\nb\nc", "a\nB\nB2\nc"), "a \r\nB\nB2\nc\rd\n"),
    "a blank line added below a cr": ("a\rb\n", block("b", ""), "a\r\r\n"),
    "a cr that comes to stand above a blank line": ("a\rb\n\nc\n", block("b", None), "a\r\n\nc\n"),
    "emptied and filled again": ("a\r\n", block("a", None) + block(None, "b"), "b\r\n"),
    "cr only": ("a\rb\r", block("a", "x\ny"), "x\ry\rb\r"),
    "append at an unended line": ("a\r\nb", block("b", "b\nc"), "a\r\nb\r\nc"),
    "delete an unended line": ("a\nb", block("b", None), "a"),
    "delete everything": ("a\n", block("a", None), ""),
    "blank a line": ("a\nb\n", block("a", ""), "\nb\n"),
    "new file": ("", block(None, "a\nb"), "a\nb\n"),
    "new file, blank search": ("", block("", "a"), "a\n"),
    "padding": ("a\nb\nc\n", block("\nb\n", "\nx\n"), "a\nx\nc\n"),
    "padding on one side": ("a\n\nb\nc\n", block("\nb\n", None), "a\nc\n"),
    "a blank line picks the place": ("b\na\n\nb\n", block("\nb", "\nx"), "b\na\n\nx\n"),
    "odd markers": ("a\n", "<<<<< SEARCH  \na\n===== \nb\n++++++++ REPLACE ", "b\n"),
    "indented diff": ("a\n", "  <<<<<<< SEARCH\n  a\n  =======\n  b\n  >>>>>>> REPLACE\n", "b\n"),
    "fences": ("a\nb\n", f"f.py\n```\n{block('a', 'x')}```\nThen:\n{block('b', 'y')}", "x\ny\n"),
    "underline in both": (
        "Summary\n=======\n",
        block("Summary\n=======", "Preface\n======="),
        "Preface\n=======\n",
    ),
    "underline added": ("a\n", block("a", "a\n\nUsage\n=======\n\nb"), "a\n\nUsage\n=======\n\nb\n"),
    "conflict resolved": (f"{CONFLICT}\nz\n", block(CONFLICT, "b"), "b\nz\n"),
    "conflict written": ("a\n", block("a", CONFLICT), CONFLICT + "\n"),
    "example written": ("a\n", block("a", EXAMPLE), EXAMPLE + "\n"),
    "example removed": (f"{EXAMPLE}\nz\n", block(EXAMPLE, "y"), "y\nz\n"),
    "lone opener quoted": ("<<<<<<< SEARCH\na\n", block("<<<<<<< SEARCH\na", "b"), "b\n"),
    "lone closer quoted": ("a\n>>>>>>> REPLACE\n", block("a\n>>>>>>> REPLACE", "b"), "b\n"),
    "wide markers": ("a\n", "<<<<<<<<< SEARCH\na\n=========\n=======\n>>>>>>>>> REPLACE", "=======\n"),
    "repeated block": ("a\n", block("a", "a\nb") * 2, "a\nb\n"),
    "swap": ("a\nb\n", block("a", "b") + block("b", "a"), "b\na\n"),
    "chain": ("a\n", block("a", "b\nc") + block("c", "d"), "b\nd\n"),
    "shared context": ("a\nb\nc\n", block("b\nc", "b\nC") + block("a\nb", "A\nb"), "A\nb\nC\n"),
    "insertions meet": ("a\nb\n", block("b", "y\nb") + block("a", "a\nx"), "a\nx\ny\nb\n"),
    "two parts of a line": ("f(a, b)\n", block("a", "x") + block("b", "y"), "f(x, y)\n"),
    "part of a line": ("total = rate * rates\r\n", block("rate", "fee"), "total = fee * rates\r\n"),
    "part in Chinese": ("请先保存文件\n", block("保存", "关闭"), "请先关闭文件\n"),
    "first line unindented": ("  if a:\n    b\n", block("if a:\n    b", "if c:\n    d"), "  if c:\n    d\n"),
    "added at real depth": ("    a()\n", block("a()", "a()\n    b()"), "    a()\n    b()\n"),
    "shift left": ("if a:\n  b\n", block("    if a:\n      b", "    if a:\n\n      c"), "if a:\n\n  c\n"),
    "shift right": ("    a\n", block("  a", "  if b:\n    a\nc"), "    if b:\n      a\n  c\n"),
    "two spaces a tab": ("\t\ta\n", block("    a", "    if b\n      a"), "\t\tif b\n\t\t\ta\n"),
    "eight spaces a tab": ("\ta\n", block(" " * 8 + "a", " " * 16 + "b"), "\t\tb\n"),
    "tabs and a shift": ("\t\ta\n", block("a", "if b\n    a"), "\t\tif b\n\t\t\ta\n"),
    "tab for two spaces": ("f\n  a\n", block("\ta", "\tif b\n\t\ta"), "f\n  if b\n    a\n"),
    "makefile": ("all:\n\tcc\n", block("all:\n    cc", "all:\n    cc\n    ld"), "all:\n\tcc\n\tld\n"),
    "curly file": ("It’s “on” – now\n", block('It\'s "on" - now', 'It\'s "off" - now'), "It’s “off” – now\n"),
    "curly diff": ('f("a")\n', block("f(“a”)", "f(“a”, “b”)"), 'f("a", "b")\n'),
    "space removed on purpose": ("a  \n", block("a  ", "a"), "a\n"),
}

REFUSED = {
    "no block": ("a\n", "a -> b", "no SEARCH/REPLACE block"),
    "no opener": ("a\nb\n", block("a", "x") + "b\n=======\ny\n>>>>>>> REPLACE\n", "Block 2 has no"),
    "no divider": ("a\n", "<<<<<<< SEARCH\na\n>>>>>>> REPLACE\n", "divider"),
    "no closer between": ("a\nb\n", "<<<<<<< SEARCH\na\n=======\nx\n" + block("b", "y"), "no closing"),
    "cut in the next opener": ("a\n", block("a", "b") + "<<<<<<< SEA", "Block 2"),
    "second divider": ("a\n", block("a", "b = 1\n======="), "which line"),
    "stale conflict": (CONFLICT, block(CONFLICT.replace("b", "c"), "c"), r"4 \| b"),
    "empty search": ("a\n", block(None, "b"), "empty SEARCH"),
    "twins": ("a\nb\na\n", block("a", "x"), "lines 1, 3"),
    "overlapping twins": ("a\na\na\n", block("a\na", "x"), "lines 1, 2"),
    "twin parts": ("f(a, a)\n", block("a", "x"), "2 places"),
    "inside a word": ("max_size = 1\n", block("size = 1", "size = 2"), r"1 \| max_size"),
    "inside a number": ("x = 1.5\n", block("x = 1", "x = 2"), "does not match"),
    "inside an operator": ("a <= b\n", block("a <", "a >"), "does not match"),
    "inside a property": ("font-size: 1\n", block("size: 1", "size: 2"), "does not match"),
    "torn line": ("a = b + c\n", block("a = b", "a = b\nd = 1"), "tear"),
    "uneven shift": ("if a:\n    b\nc\n", block("if a:\n    b\n    c", "d"), "indentation"),
    "left of the margin": ("a\n", block("    a", "    a\n  b"), "move left"),
    "no slipping to a twin": ("a\n  a\n", block("a", "b") + block("a", "c"), "Blocks 1 and 2"),
    "every failure is named": ("a\n", block("x", "y") + block("z", "y"), "(?s)Block 1.*Block 2"),
    "gutter": ("a = 1\n", block("a = 1", "1 | a = 2"), "line number"),
    "placeholder": ("a\nb\nc\n", block("a\nb\nc", "a\n# ... existing code ..."), "Block 1.*placeholder"),
}


@pytest.mark.parametrize("name", APPLIED)
def test_applies(name):
    before, diff, after = APPLIED[name]
    assert apply_diff(before, diff).text == after


@pytest.mark.parametrize("name", REFUSED)
def test_refuses(name):
    before, diff, message = REFUSED[name]
    with pytest.raises(ToolError, match=message):
        apply_diff(before, diff)


def test_a_no_break_space_in_place_of_indentation_is_refused():
    with pytest.raises(ToolError, match="indented differently"):
        apply_diff("x a\n  b\n", block("a\n \xa0b", "a\n c"))


def test_a_block_that_changes_nothing_counts_for_nothing():
    assert apply_diff("a \nb\n", block("a", "a") + block("b", "c")) == ReplaceResult("a \nc\n", 1)


@pytest.mark.parametrize(
    ("before", "diff", "expected"),
    [
        ("a.b ab a.bc", block("a.b", r"\1"), ReplaceResult(r"\1 ab \1c", 2)),
        ("a b ab", block("a", "b") + block("b", "a") + block("ab", "c"), ReplaceResult("b a c", 3)),
        ("a\r\nb\r\na\nb\n", block("a\nb", "x\ny"), ReplaceResult("x\r\ny\r\nx\ny\n", 2)),
        ("x\r\na x\r\nx", block("x", None), ReplaceResult("a ", 3)),
        ("a\r\nx\r\nx", block("x", None), ReplaceResult("a", 2)),
        ("a;\r\n", block("a", "x\ny"), ReplaceResult("x\r\ny;\r\n", 1)),
        ("a\r\nb", block("a", "x") + block("\nb", "\ny"), ReplaceResult("x\r\ny", 2)),
    ],
)
def test_everywhere(before, diff, expected):
    assert apply_diff(before, diff, everywhere=True) == expected


def test_marker_lines_cost_work_in_step_with_their_number(monkeypatch):
    work = mock.Mock(wraps=blocks._OPENER)
    work.locate = mock.Mock(wraps=blocks.locate)
    monkeypatch.setattr(blocks, "_OPENER", work)
    monkeypatch.setattr(blocks, "locate", work.locate)
    names = [f"name{number}" for number in range(200)]
    headings = "".join(f"{name}\n=======\n" for name in names)
    for text, diff in [
        ("\n".join(names), "".join(block(name, name.upper()) for name in names)),
        (headings + "end", block(headings + "end", (headings + "end").upper())),
    ]:
        work.reset_mock()
        assert apply_diff(text, diff).text == text.upper()
        assert work.fullmatch.call_count < 3 * diff.count("\n") and work.locate.call_count < 20


def test_everywhere_in_repetitive_text():
    near_miss = "a\n" * 20_000 + "b"
    assert (
        apply_diff("a\r\n" * 60_000 + "b", block(near_miss, "c"), everywhere=True).text
        == "a\r\n" * 40_000 + "c"
    )


def test_everywhere_needs_an_occurrence():
    with pytest.raises(ToolError, match="Block 2 does not match"):
        apply_diff("a", block("a", "b") + block("x", "y"), everywhere=True)


def test_the_quote_of_a_huge_line_is_short_and_near():
    line = "x;" * 100_000 + "launch(rocket, 10);" + "y;" * 100_000
    with pytest.raises(ToolError, match=r"launch\(rocket, 10\)") as refusal:
        apply_diff(line, block("launch(rocket, 11);", "z"))
    assert len(str(refusal.value)) < 1000


LINE = st.tuples(st.integers(0, 3), st.sampled_from(["", " ", "\t"]), st.sampled_from(["\n", "\r\n", "\r"]))


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(LINE, min_size=1, max_size=12), st.sampled_from(["\t", "  ", "    "]), st.data())
def test_sloppy_blocks_in_any_order_change_only_their_lines(shapes, unit, data):
    lines = [f"{unit * depth}old_{n}{space}{end}" for n, (depth, space, end) in enumerate(shapes)]
    expected = list(lines)
    sent_unit, shift = data.draw(st.sampled_from([unit, "\t"])), data.draw(st.integers(0, 2))
    chosen = data.draw(st.lists(st.sampled_from(range(0, len(lines), 2)), min_size=1, unique=True))
    diff = ""
    for n in chosen:
        context = range(max(n - 1, 0), min(n + 2, len(lines)))
        search = "\n".join(f"{sent_unit * (shapes[m][0] + shift)}old_{m}" for m in context)
        diff += block(search, search.replace(f"old_{n}", f"new_{n}"))
        expected[n] = f"{unit * shapes[n][0]}new_{n}{shapes[n][2]}"
    before, after = "".join(lines), "".join(expected)
    if data.draw(st.booleans()):
        before, after = before.rstrip("\r\n"), after.rstrip("\r\n")
    assert apply_diff(before, diff) == ReplaceResult(after, len(chosen))


SOUP = st.lists(st.sampled_from(["a", " a", "\ta b", "", "“a”", "=======", ">>>>>>> REPLACE"]), max_size=4)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(SOUP, st.lists(st.tuples(SOUP, SOUP), max_size=2), st.booleans())
def test_any_diff_is_refused_or_keeps_the_line_ends(lines, halves, everywhere):
    before = "\r\n".join(["top", *lines, "bottom"])
    diff = "".join(block("\n".join(search), "\n".join(replace)) for search, replace in halves)
    try:
        after = apply_diff(before, diff, everywhere=everywhere).text
    except ToolError as error:
        assert any(
            words in str(error) for words in ("No block was applied", "edit failed", "was not applied")
        )
    else:
        assert after.startswith("top\r\n") and after.endswith("\r\nbottom")
        assert after.count("\n") == after.count("\r") == after.count("\r\n")
