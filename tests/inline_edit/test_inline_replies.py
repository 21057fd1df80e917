"""A selection is marked « and » in these documents."""

import pytest

from tenon.core.errors import TenonError
from tenon.inline_edit.comments import count_instructed, without_instruction
from tenon.inline_edit.fitting import fit
from tenon.inline_edit.preview import preview_of
from tenon.inline_edit.reply import new_text_in
from tenon.inline_edit.target import Target


def target_in(marked):
    return Target.of(marked.replace("«", "").replace("»", ""), marked.index("«"), marked.index("»") - 1)


def rewritten(marked, reply, language="python"):
    target = target_in(marked)
    excerpt = target.excerpt(language)
    text, _ = new_text_in(reply, excerpt)
    return target.replaced(fit(text, excerpt))


@pytest.mark.parametrize(
    "marked",
    [
        "def f(x):\n«    return x+1»\nend = 0\n",
        "def f(x):\n«    return x+1\n»end = 0\n",
        "def f(x):\n    «return x+1»\nend = 0\n",
        "def f(x):«\n    return x+1»\nend = 0\n",
    ],
)
@pytest.mark.parametrize(
    "reply",
    [
        "    return x + 2",
        "    return x + 2\n",
        "return x + 2",
        "        return x + 2",
        "`return x + 2`",
        "````python\n    return x + 2\n````",
        "```\n\nreturn x + 2```",
        "Here you go:\n\n```python\nreturn x + 2\n```\n\nThis adds two.",
        "Sure! I changed it as follows:\n    return x + 2\n\nThis adds two to it.",
        "Before:\n```\n    return x+1\n```\nAfter:\n```\n    return x + 2\n```",
        "```\n    return x + 2\n```\nUse it so:\n```\nprint(f(1))\n```",
        "```python\ndef f(x):\n    return x + 2\nend = 0\n```",
        "<selection>    return x + 2</selection>",
    ],
)
def test_any_shape_of_reply_gives_the_same_line(marked, reply):
    assert rewritten(marked, reply) == "def f(x):\n    return x + 2\nend = 0\n"


@pytest.mark.parametrize(
    "reply",
    [
        "    if c:\n        a()\n    b()",
        "if c:\n    a()\nb()",
        "if c:\n        a()\n    b()",
        "        if c:\n            a()\n        b()",
    ],
)
def test_several_lines_get_the_selections_indentation(reply):
    assert rewritten("def f():\n«    a()\n    b()»\n", reply) == "def f():\n    if c:\n        a()\n    b()\n"


@pytest.mark.parametrize(
    ("marked", "reply", "expected"),
    [
        ("y = f(«x») + 1\n", "g(x)", "y = f(g(x)) + 1\n"),
        ("y = f(«x»)\n", "```\ng(x)\n```", "y = f(g(x))\n"),
        ("y = f(«x»)\n", "y = f(g(x))\n", "y = f(g(x))\n"),
        ("y = f(«h(x)»)\n", "y = f(g(x))", "y = f(g(x))\n"),
        ("    y = «[1]»\n", "[\n    1,\n]", "    y = [\n        1,\n    ]\n"),
        ('"""«Adds it up.»"""\n', "Return the sum of both.", '"""Return the sum of both."""\n'),
        ("for a in b:\n    c()\n«        d()»\n", "    d()", "for a in b:\n    c()\n    d()\n"),
        ("if a:\n«\tb()»\n", "if c:\n    b()", "if a:\n\tif c:\n\t\tb()\n"),
        ("a\r\n«b»\r\nc\r\n", "b\nd\n", "a\r\nb\r\nd\r\nc\r\n"),
        ("a\r\n«b\r\nc\r\n»", "d\nc", "a\r\nd\r\nc\r\n"),
        ("«a = 1»", "```\na = 2\n```\n", "a = 2"),
        ("«a = 1\n\n\n»b = 1\n", "a = 2", "a = 2\n\n\nb = 1\n"),
        ("«\ufeffa = 1»\n", "a = 2", "\ufeffa = 2\n"),
        # At the cursor.
        ("«»", "a = 1", "a = 1\n"),
        ("a = 1\n«»", "b = 2\n", "a = 1\nb = 2\n"),
        ("def f():\n    «»\n", "    return 1", "def f():\n    return 1\n"),
        ("def f():\n    «»\n", "a = 1\nreturn a", "def f():\n    a = 1\n    return a\n"),
        ("def f():\n«»\n", "def f():\n    return 1", "def f():\n    return 1\n"),
        ("def f():«»\n", "return 1", "def f():\n    return 1\n"),
        ("def f():«»\n", "\n    return 1", "def f():\n    return 1\n"),
        ("a = 1«»\n", "b = 2", "a = 1\nb = 2\n"),
        ("a = 1«»\n", " + 2", "a = 1 + 2\n"),
        ("a = «»\n", "1", "a = 1\n"),
        ("f(a«»)\n", ", b", "f(a, b)\n"),
        ("«»a = 1\n", "import os\n", "import os\na = 1\n"),
        ("«»a = 1\n", "import os\na = 1", "import os\na = 1\n"),
        ("if a:\n    «»b()\n", "c()", "if a:\n    c()\n    b()\n"),
    ],
)
def test_the_text_fits_its_place(marked, reply, expected):
    assert rewritten(marked, reply) == expected


@pytest.mark.parametrize(
    "reply",
    ["if (b) {\n  a();\n}", "  if (b) {\n    a();\n  }\n}", "function f() {\n  if (b) {\n    a();\n  }\n}"],
)
def test_a_closing_brace_goes_only_if_it_is_the_files_own(reply):
    expected = "function f() {\n  if (b) {\n    a();\n  }\n}\n"
    assert rewritten("function f() {\n«  a();»\n}\n", reply, "javascript") == expected


@pytest.mark.parametrize("wrapper", ["{}", "````\n{}\n````", "I fixed the typo.\n\n```markdown\n{}\n```"])
@pytest.mark.parametrize(
    "text", ["```sh\nmake\n```", "Run:\n\n```sh\nmake\n```\n\nOr:\n\n```\nmake all\n```", "Just make it."]
)
@pytest.mark.parametrize("selected", ["```sh\nmkae\n```", "Run:\n\n```sh\nmkae\n```", "Build it."])
def test_markdown_keeps_its_own_fences(selected, text, wrapper):
    assert rewritten(f"# A\n\n«{selected}»\n", wrapper.format(text), "markdown") == f"# A\n\n{text}\n"


def test_code_for_a_new_buffer_with_no_language_gets_no_fence():
    assert rewritten("«»", "```python\na = 1\n```", "plaintext") == "a = 1\n"


def test_code_inside_a_markdown_block_gets_no_second_fence():
    assert rewritten("```sh\n«mkae»\n```\n", "```sh\nmake\n```", "markdown") == "```sh\nmake\n```\n"


@pytest.mark.parametrize(
    ("reply", "language"),
    [
        ("I'm sorry, but I can't help with that.", "python"),
        ("I can't do that without seeing the other file.", "markdown"),
        ("```\nI cannot help with that.\n```", "python"),
        ("Which number do you mean?", "python"),
        ("The code already does that.", "python"),
        ("Here is the updated code:", "python"),
        ("抱歉，我无法修改。", "python"),
        ("```python\na = (1 +", "python"),
    ],
)
def test_a_reply_without_whole_code_is_refused(reply, language):
    with pytest.raises(TenonError, match=r"The model answered|cut off"):
        rewritten("«a = 1»\n", reply, language)


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("# tenon: x\ndef f():\n    a\n\n    b\n\ndef g(): ...", 5),
        ("// tenon: x\nif (a) {\n  b\n\n}\n\nc", 5),
        ("  // tenon: x\n  a\n  b\n}", 3),
        ("def f():  # tenon: x\n    a\nb", 2),
        ("# tenon: x\n\ndef f(): ...", 1),
        ("# tenon: x\na\n# tenon: y\nb", 2),
    ],
)
def test_a_comment_is_about_the_code_below_or_beside_it(text, count):
    assert count_instructed(text.split("\n")) == count


def test_only_the_comment_that_gave_the_instruction_goes():
    kept = '# tenon: y\n/* tenon: x\nb = "# tenon: x'
    assert without_instruction(f"/// tenon: x\na(); /* tenon: x */\n{kept}", "x") == f"a();\n{kept}"


def test_a_streaming_preview_keeps_the_lines_that_it_has_not_reached():
    preview = preview_of(target_in("top\n«a\nb\nc»\n"), "A", "typed\ntop\na\nb\nc\n", is_whole=False)
    assert preview.lines == range(2, 5) and preview.text == "A\nb\nc"
    assert [(hunk.line, hunk.removed, hunk.added) for hunk in preview.hunks] == [(3, ("a",), ("A",))]


def test_typing_on_the_next_line_merges_but_nothing_lands_beside_deleted_code():
    target = target_in("a\n«def f(): ...»\nb\n")
    assert target.merged("def g(): ...", "a\ndef f(): ...\nB\n").text == "a\ndef g(): ...\nB\n"
    assert target.merged("@cache\ndef f(): ...", "a\nb\n").conflicts
