import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tenon.suggest.postprocess import fit, is_complete

MEAN = "def mean(xs):\n    n = len(xs)\n    return §\n"
BODY = "def load(path):\n    §\n"

# The buffer with § at the cursor, the reply, the insertion.
PYTHON = [
    (MEAN, "sum(xs) / n", "sum(xs) / n"),
    (MEAN, "Sure! Try this:\n```py\nsum(xs) / n\n```\nIt divides the sum.", "sum(xs) / n"),
    (MEAN, "```\nsum(xs) / n", "sum(xs) / n"),
    (MEAN, "sum(xs) / n\n```", "sum(xs) / n"),
    (MEAN, "sum(xs) / n\n\nThis divides the sum by the count.", "sum(xs) / n"),
    (MEAN, "<think>\nA mean.\n</think>\n\n`sum(xs) / n`\n", "sum(xs) / n"),
    (MEAN, "<think>\nA mean is", None),
    (MEAN, "<completion>sum(xs) / n</completion>", "sum(xs) / n"),
    (MEAN, "return <CURSOR>sum(xs) / n<|im_end|>", "sum(xs) / n"),
    (MEAN, "I cannot complete this.", None),
    (MEAN, "The function needs more context to be finished.", None),
    (MEAN, "None if n == 0 else 1", "None if n == 0 else 1"),
    (MEAN, MEAN.replace("§", "sum(xs) / n"), "sum(xs) / n"),
    (MEAN, " sum(xs) / n\n\n\ndef median(xs):\n    pass\n", "sum(xs) / n"),
    (BODY, "    text = read(path)\n    return text\n", "text = read(path)\n    return text"),
    (BODY, "if path:\n    return 1\nreturn 2", "if path:\n        return 1\n    return 2"),
    (BODY, "if path:\n\t\treturn 1\n\treturn 2", "if path:\n        return 1\n    return 2"),
    (BODY, "if path:\n  return 1\nreturn 2", "if path:\n        return 1\n    return 2"),
    ("def load(path):\n\t§\n", "if path:\n        return 1", "if path:\n\t\treturn 1"),
    ("def load(path):§\n", "```python\n    return 1\n```", "\n    return 1"),
    ("def load(path):\n§", "return 1", "    return 1"),
    (BODY.replace("\n", "\r\n"), "x = 1\n    return x", "x = 1\r\n    return x"),
    (BODY + "    close(path)\n", "use(path)\n    close(path)", "use(path)"),
    ("def f(x):\n    if x:\n        §\n    return 0\n", "return 0", "return 0"),
    ("value = con§\n", "config.port", "fig.port"),
    ("def f():\n    return§\n", "value", " value"),
    ("grid = [§]\n", "[0, 1], [1, 0]", "[0, 1], [1, 0]"),
    ("n = n * n * §\n", "n * 2", "n * 2"),
    ("size = 1§\n", "10", "10"),
    ("show(max(§))\n", "ages))", "ages"),
    ("show(§)\n", "max(ages)", "max(ages)"),
    ("show(§)\n", "max(ages))", "max(ages)"),
    ("show(§, end='')\n", "name, end='')\nshow(1)", "name"),
    ("show(§)\n", "[\n    1,\n]", None),
    ('name = "§"\n', 'Ada"', "Ada"),
    ('error = "§"\n', "The file is too large.", "The file is too large."),
    ("# §\n", "This keeps the order stable.", "This keeps the order stable."),
]
OTHERS = [
    ("typescript", "const label = §;\n", "`${count} left`", "`${count} left`"),
    ("typescript", "const label = §;\n", "`names.join()`", "names.join()"),
    ("typescript", "function f() {\n  §\n}\n", "if (a) {\n    b();\n  }", "if (a) {\n    b();\n  }"),
    ("typescript", "function f() {\n  §\n}\n", "b();\n}", "b();"),
    ("lua", "function f()\n  §\nend\n", "go()\nend\n\nfunction g()\nend", "go()"),
    ("markdown", "# Use\n\n§\n", "This page lists the commands.", "This page lists the commands."),
    ("markdown", "Run:\n\n§\n", "```sh\nmake\n```", "```sh\nmake\n```"),
    ("markdown", "Run §\n", "```markdown\nthe tests.\n```", "the tests."),
]


@pytest.mark.parametrize(("language", "buffer", "reply", "wanted"), [("python", *c) for c in PYTHON] + OTHERS)
def test_a_reply_fits_wherever_the_stream_is_stopped(language, buffer, reply, wanted):
    before, after = buffer.split("§")
    assert fit(before, after, reply, language) == wanted
    for end in range(len(reply)):
        if is_complete(before, after, reply[:end], language):
            assert fit(before, after, reply[:end], language) == wanted


@pytest.mark.parametrize(
    ("buffer", "partial", "complete"),
    [
        ("show(§)\n", "name\n", True),
        ("show(§)\n", "```python\n", False),
        ("a = 1\nshow(§)\n", "a = 1\n", False),
        (BODY, "x = 1\n", False),
        (BODY, "```\nx = 1\n```\n", True),
        (BODY, "return 1\n\ndef save():\n", True),
    ],
)
def test_the_stream_stops_once_the_suggestion_has_ended(buffer, partial, complete):
    assert is_complete(*buffer.split("§"), partial, "python") is complete


def test_raw_output_is_not_read_as_chat():
    assert fit("x = re", "\n", "re<|endoftext|>junk", "python", chat=False) == "re"
    assert fit("f(", ")\n", "x)\ny = 1", "python", chat=False) == "x"


PIECES = [*"()[]{}'\"`:=#*,. \t\n", "\r\n", "```", "end", "def f", "x", "é", "    ", "<think>", '"""', "/*"]
fragments = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(fragments, fragments, fragments, st.sampled_from(["python", "lua", "typescript", "markdown"]))
def test_any_text_gives_one_line_in_the_middle_of_a_line(before, after, reply, language):
    is_complete(before, after, reply, language)
    text = fit(before, after, reply, language)
    assert text is None or text.strip()
    if text and after.partition("\n")[0].strip():
        assert "\n" not in text
