"""What the model gets of a command's output: repeats are folded, and data and tracebacks stay."""

import re

import pytest

from tenon.text.folding import fold
from tenon.workspace.shell.output import abridged

TRACEBACKS = {
    "python": 'Traceback (most recent call last):\n  File "a.py", line 3, in f\n    g()\nKeyError: 1\n\n'
    "During handling of the above exception, another exception occurred:\n\n"
    'Traceback (most recent call last):\n  File "a.py", line 5, in f\n    h()\nValueError: 2',
    "pytest": "____ test_a ____\n\n>   f()\n\na.py:2:\n_ _ _ _ _\n\nE   assert 1\n\n"
    "b.py:6: AssertionError\n=== end",
    "node": "/a.js:1\nf()\n^\n\nError: outer\n    at f (/a.js:1:2) {\n"
    "  [cause]: inner\n      at g (/a.js:2:2)",
    "go": "panic: no\n\ngoroutine 1 [running]:\nmain.f(...)\n\t/a.go:4\nmain.main()\n\t/a.go:8 +0x1d",
    "rust": "thread 'main' panicked at a.rs:1:2:\nno\nstack backtrace:\n   0: a::f\n"
    "      at ./a.rs:1:2\n   1: main",
    "java": "a.Wrapped: no\n\tat A.f(A.java:1)\nCaused by: a.Inner\n\tat B.g(B.java:2)\n\t... 8 more",
}


def shown(output, command="make"):
    folded = fold(output, command, 8000)
    return abridged(folded.text, 8000, folded.line_numbers)


def lines(template, numbers=range(300)):
    return "\n".join(
        template.format(n=n, name=re.sub(r"\d", lambda d: "ghijklmnop"[int(d[0])], str(n))) for n in numbers
    )


@pytest.mark.parametrize(
    "template",
    [
        "[watch] rebuilt chunk {n}",
        "12:00:01 main.go:33: polling the queue, attempt {n}",
        "request {n}\n  sent the headers\n\n  done in {n} ms",
        "   Compiling crate-{name} v1.{n}.0 from the registry",
        "tests/test_the_parser.py::test_error_{name} PASSED",
        TRACEBACKS["python"],
    ],
)
def test_repeats_are_folded_and_the_note_counts_them(template):
    output = lines(template)
    text = shown(output)
    first, last = map(int, re.search(r"\[Lines (\d+)-(\d+) are folded.*", text).groups())
    rows = output.split("\n")
    assert len(text) < 700
    assert [row for row in text.split("\n") if "folded" not in row] == rows[: first - 1] + rows[last:]


@pytest.mark.parametrize("odd", ["GET /item/7 gave 500", "PUT /item/7 gave 200", "GET /item/7 failed"])
def test_the_odd_line_stays(odd):
    noise = lines("GET /item/{n} gave 200")
    text = shown(f"{noise}\n{odd}\n{noise}")
    assert odd in text and len(text) < 400


@pytest.mark.parametrize(
    ("command", "template"),
    [
        ("cd a && cat b.txt", "the value of the setting is {n}"),
        ("sed -n 1,120p b.txt", "the value of the setting is {n}"),
        ("ls -l | head -200", "-rw-r--r-- 1 root root {n} file{n}"),
        ("./list", "src/components/widget_{n}.tsx"),
        ("./compare", "+the value of the setting is {n}"),
        ("./report", "row {n}: 1{n}.25 2{n}.50 3{n}.75"),
        ("make", "a.c:{n}:3: warning: unused variable"),
        ("make", "a.c:{n}:3: error: unknown type name"),
        ("pytest", "FAILED test_a.py::test_case[{n}]"),
    ],
)
def test_data_is_not_folded(command, template):
    output = lines(template, range(120))
    assert len(output) > 2000 and shown(output, command) == output


@pytest.mark.parametrize("odd", ["9876.5", "0.9", "-0.0066", "nan", "inf", "1e+30"])
@pytest.mark.parametrize("epochs", [[150], range(150, 157), range(150, 300)])
def test_a_jump_in_a_curve_stays(odd, epochs):
    text = shown(
        "\n".join(f"epoch {n} loss {odd if n in epochs else round(1 / (n + 1), 4)}" for n in range(300))
    )
    assert f"epoch 150 loss {odd}\n" in text and len(text) < 1000


def test_each_of_many_failures_keeps_its_heading_its_own_frames_and_its_error():
    library = lines("../site-packages/pluggy/{name}.py:1: in call\n    return hook_{name}()", range(30))
    source = lines("        hook_error = {name}", range(30))
    failure = (
        "____ test_{0} ____\n\n>   check_{0}()\n\ntests/test_{0}.py:2: \n_ _ _ _\n{1}\n"
        "src/{0}.py:7: in run\n    go()\n_ _ _ _\n\n{2}\n>   raise problem\nE   KeyError: '{0}'\n\n"
        "/usr/lib/python3.11/os.py:9: KeyError"
    )
    names = "abcdefghijkl"
    text = shown("\n".join(failure.format(name, library, source) for name in names))
    for name in names:
        kept = f">   check_{name}()\ntests/test_{name}.py:2: \nsrc/{name}.py:7: in run\n    go()\n"
        assert f"_ test_{name} _" in text and f"{kept}E   KeyError: '{name}'" in text
    assert "pluggy" not in text and "hook_error" not in text


def test_a_short_output_is_not_folded_but_one_from_a_pipe_is():
    assert "folded" not in shown(lines("rebuilt chunk {n}", range(50)))
    assert "folded" in shown(lines("rebuilt chunk {n}"), "make | tail -300")


@pytest.mark.parametrize("language", TRACEBACKS)
def test_a_traceback_stays_whole_wherever_the_cut_falls(language):
    for before in (*range(60, 80), 1000, *range(1690, 1740)):
        output = "\n".join(
            ["some other text here"] * before + [TRACEBACKS[language]] + ["x" * 20] * (2000 - before)
        )
        assert TRACEBACKS[language].removesuffix("\n=== end") in abridged(output, 8000)


def test_an_error_in_the_cut_keeps_its_line_number_after_folding():
    data = lines("{n}", range(4000))
    output = "\n".join([lines("rebuilt chunk {n}"), data, "error: no", data])
    assert "\n4301: error: no\n" in shown(output)
