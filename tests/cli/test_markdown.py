import pytest
from rich.console import Console

from tenon_cli.views.markdown import MarkdownStream

SAMPLE = """\
# Title

**Bold**, `a*b*c`, 2*3*4, List<T>
- an item that is too long for one row
```python
# not a heading
```
| a | b |
|---|---|
| 1 | 中文 |"""


def draw(*pieces):
    stream = MarkdownStream(Console(width=30))
    return [row for piece in pieces for row in stream.feed(piece)] + stream.finish()


def test_what_is_drawn():
    assert [row.plain.rstrip() for row in draw(SAMPLE)] == [
        "Title",
        "",
        "Bold, a*b*c, 2*3*4, List<T>",
        "• an item that is too long for",
        "  one row",
        "  # not a heading",
        "a   b",
        "────────",
        "1   中文",
    ]


def test_chunk_boundaries_change_nothing():
    assert draw(*SAMPLE) == draw(SAMPLE) == draw(*SAMPLE.replace("\n", "\r\n"))


def test_only_the_unfinished_line_is_redrawn():
    stream = MarkdownStream(Console(width=30))
    assert len(stream.feed("line\n" * 1000 + "half a")) == 1000
    assert [row.plain for row in stream.preview()] == ["half a"]


@pytest.mark.parametrize(
    "text",
    ["__init__.py and _x_", r"C:\new\* \\d", "[a](b) <i>x</i> &amp;", "[a]: b", "| a |\n|---|\n| 1 | 2 |"],
)
def test_what_only_looks_like_markup_stays(text):
    assert "\n".join(row.plain for row in draw(text)) == text


def test_spans_nest():
    (row,) = draw("> 2. **a `b`** *c* ~~d~~")
    assert row.plain == "▌ 2. a b c d"
    styled = {(row.plain[span.start : span.end], span.style) for span in row.spans}
    assert styled == {("a b", "bold"), ("b", "cyan"), ("c", "italic"), ("d", "strike")}
