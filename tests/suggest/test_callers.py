import pytest

from support.desk import Desk

PYTHON = "def area(w, h):\n    pass\n"


@pytest.mark.parametrize(
    ("name", "text", "typed", "offers"),
    [
        (
            "a.py",
            PYTHON + "area(1, f(2, 3))\narea(h=1, w=2)\nx.area(1, 2)\n",
            ("w, h", "w"),
            ["area(1)", "area(w=2)"],
        ),
        (
            "a.py",
            PYTHON + "area(1, 2)\narea(3, 4)\narea(*both)\n",
            ("w, h", "h, w"),
            ["area(2, 1)", "area(4, 3)"],
        ),
        ("a.py", PYTHON + "area(1, h=2)\nother(h=2)\n", ("w, h", "w, tall"), ["area(1, tall=2)"]),
        ("a.py", PYTHON + "def f(d):\n    area(1, h=2)\n", ("w, h", "w, h, d"), ["area(1, h=2, d=d)"]),
        ("a.py", PYTHON + "area(1, 2)\n", ("w, h", "w, h, d=1"), []),
        ("a.py", PYTHON + "area(1, 2)\n", ("w, h", "w: int, h"), []),
        ("a.py", "class A:\n    def __init__(self, w, h): ...\nA(1, 2)\n", ("w, h", "h"), ["A(2)"]),
        ("a.ts", "const area = (w: N, h: N) => w;\narea(1, 2);\n", ("w: N, h: N", "h: N"), ["area(2);"]),
        (
            "a.ts",
            "class A {\n  m(w, h) {}\n  n() { this.m(1, 2); }\n}\n",
            ("w, h", "w"),
            ["n() { this.m(1); }"],
        ),
        (
            "a.go",
            "package a\nfunc area(w, h int) {}\nvar x = area(1, 2)\n",
            ("w, h", "w"),
            ["var x = area(1)"],
        ),
        ("a.rs", "fn area(w: u8) {}\nfn f() { area(1); }\n", ("w: u8", ""), ["fn f() { area(); }"]),
        ("a.c", "int area(int w, int *h) {}\nint x = area(1, 2);\n", (", int *h", ""), ["int x = area(1);"]),
        ("A.java", "class A {\n  int m(int w) {}\n  int x = m(1);\n}\n", ("int w", ""), ["int x = m();"]),
        ("A.java", "class A {\n  int m(int w) {}\n  int m(T t) {}\n  int x = m(1);\n}\n", ("int w", ""), []),
    ],
)
def test_calls_follow_a_signature(name, text, typed, offers):
    desk = Desk({name: text})
    desk.type(*typed)
    assert desk.accept_all() == offers
    assert desk.offer() is None


def test_each_caller_is_offered_in_turn():
    importer = "import { area } from './a';\narea(\n  2,\n);\n"
    desk = Desk({"a.ts": "export function area(w) {}\narea(1);\nlet x;\n", "b.ts": importer})
    desk.type("(w)", "(w, h)")
    jump = desk.offer()
    assert (jump.buffer, jump.line, jump.column, jump.note) == ("a.ts", 1, 6, "area needs h")
    desk.type("(1)", "(1, 5)")
    jump = desk.offer()
    assert (jump.buffer, jump.line, jump.column) == ("b.ts", 2, 3)
    desk.type("let x", "let x = 1")
    assert desk.offer() is None
