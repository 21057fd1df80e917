import pytest

from support.desk import Desk
from tenon.text.recent_edits import RecentEdit, RecentEdits


@pytest.mark.parametrize(
    ("text", "typed", "offers"),
    [
        (
            "def f(n):\n    nn = 'n'  # n\n    g(n=n)\n    return n + x.n + n\ndef h(n):\n    return n\n",
            [("(n)", "(size)")],
            ["g(n=size)", "return size + x.n + size"],
        ),
        ("x.old()\ndef old():\n    pass\nold()\n", [("def old", "def now")], ["now()", "x.now()"]),
        ("self.n = n\nprint(f'{self.n}', n)\n", [("self.n", "self.m")], ["print(f'{self.m}', n)"]),
        ("größe = 1\nprint(größe, übergröße)\n", [("größe", "大小")], ["print(大小, übergröße)"]),
        ("n = 1\nf(n * n)\n * n\ng(n)\n", [("n =", "size =")], ["f(size * size)", "g(size)"]),
        (
            "fun f() {\n  val n = 1\n  for (i in all) {\n    g(n)\n  }\n  h('size')\n  return n\n}\n",
            [("g(n", "g(size")],
            ["return size", "val size = 1"],
        ),
        ("a = low\nb = high\nc = low\n", [("low", "high")], []),
        ("b = 1\nf(a)\nx = a\nif a: 1\n", [("f(a", "f(b"), ("= a", "= b")], []),
        (
            "b = 1\nf(a)\nx = a\nif a: 1\nreturn a\n",
            [("f(a", "f(b"), ("= a", "= b"), ("if a", "if b")],
            ["return b"],
        ),
        (
            "from x import Tag\na = Tag\nb = Tag\nc = Tag\n",
            [("a = Tag", "a = x.Tag"), ("b = Tag", "b = x.Tag")],
            ["c = x.Tag"],
        ),
        ("f(Tag)\na = Tag\nfrom x import Tag\n", [("(Tag", "(x.Tag"), ("= Tag", "= x.Tag")], []),
        ("a = True\nb = True\n", [("True", "False")], []),
        ("a = 1\nb = 1\n", [("1", "2")], []),
        ("# the old way\nold = 1\n", [("old", "usual")], []),
        (
            "def get():\n    pass\nget = 1\nfrom a.get import b\nget()\n",
            [("def get", "def load")],
            ["load()"],
        ),
        ("f(err1)\ng(err1)\n", [("err1", "err2")], []),
        (
            "a: dict\nb: dict\nc: dict[int]\nd: dict\n",
            [("a: dict", "a: dict[str]"), ("b: dict", "b: dict[str]")],
            ["d: dict[str]"],
        ),
        (
            "f(A) -> A\nf(B) -> B\nf(C) -> C\n",
            [("(A) -> A", "(t.A) -> t.A"), ("(B) -> B", "(t.B) -> t.B")],
            [],
        ),
        (
            "a: List = x\nb: List = x\nself.rows: List = x or parse(strict=True)\nc: List = x\n",
            [("a: List", "a: t.List"), ("b: List", "b: t.List")],
            ["c: t.List = x"],
        ),
        ("f(a)\nf(b)\nf(c)\nf(d)\n", [("(a)", "(a, 1)"), ("(c)", "(c, 1)")], ["f(d, 1)"]),
        (
            "settings = load(path)\nreturn load(name)\nprint(describe(load(chosen_file)))\n",
            [("(path)", "(path, cache)"), ("(name)", "(name, cache)")],
            ["print(describe(load(chosen_file, cache)))"],
        ),
        ("load(a)\nload(b)\n", [("(a)", "(a, cache)")], []),
        (
            "load(a)\nx = load(b.c)\nupload(d)\nload(e, cache=1)\nif load(f(g)): pass\n",
            [("(a)", "(a, cache)"), ("b.c", "b.c, cache")],
            ["if load(f(g), cache): pass"],
        ),
        (
            "print(a)\nprint(b)\nsprint(c)\n# print(d)\nprint(e)\n",
            [("print(a", "log.info(a"), ("print(b", "log.info(b")],
            ["log.info(e)"],
        ),
        ("var a\nvar b\nvariable\nvar c\n", [("var a", "let a"), ("var b", "let b")], ["let c"]),
        (
            "equal(a, b)\nequal(c, d)\nequal(f(1, 2), [3])\n",
            [("equal(a, b)", "assert a == b"), ("equal(c, d)", "assert c == d")],
            ["assert f(1, 2) == [3]"],
        ),
        (
            "f(a, debug=True)\ng(b, debug=True)\nh(c, debug=True)\n",
            [("a, debug=True", "a"), ("b, debug=True", "b")],
            ["h(c)"],
        ),
        (
            "f(a)\nf(b)\nf(c)\nf(d)\nf(e)\n",
            [("(a)", "(a, 1)"), ("(d)", "(d, 1)")],
            [],
        ),
    ],
)
def test_what_is_offered(text, typed, offers):
    desk = Desk({"a": text})
    for old, new in typed:
        desk.type(old, new)
    assert desk.accept_all() == offers


def test_a_rename_goes_on_in_other_tabs_unless_it_is_local():
    desk = Desk({"a": "def fetch(url):\n    return url\n", "b": "from a import fetch\nurl = fetch\n"})
    desk.type("fetch", "get")
    assert desk.accept_all() == ["from a import get", "url = get"]
    desk.type("url", "address")
    assert desk.accept_all() == ["return address"]


def test_no_offer_leads_away_from_a_file_that_has_doubtful_places():
    desk = Desk(
        {"a": "a: List = x\nb: List = x\nself.rows: List = x or parse(strict=True)\n", "b": "c: List = x\n"}
    )
    desk.type("a: List", "a: t.List")
    desk.type("b: List", "b: t.List")
    assert desk.offer() is None
    desk.type("rows: List", "rows: t.List")
    assert desk.accept_all() == ["c: t.List = x"]


def test_a_change_of_a_primitive_type_stays_in_its_block_until_it_is_made_in_another():
    node = "interface Node {\n  id: string;\n  w: string;\n}\n"
    circle = "interface Circle {\n  r: string;\n\n  x: string;\n  y: string;\n}\n"
    desk = Desk({"a.ts": node + circle, "b.ts": "interface Line {\n  h: string;\n}\n"})
    desk.type("x: string", "x: Length")
    desk.type("y: string", "y: Length")
    assert desk.accept_all() == ["r: Length;"]
    desk.type("w: string", "w: Length")
    assert "h: Length;" in desk.accept_all()


def test_a_slip_that_is_mended_later_is_not_repeated():
    desk = Desk({"a": "count = 1\nother = 2\nprint(count)\n"})
    desk.type("count", "itmes")
    desk.type("2", "3")
    desk.type("itmes", "items")
    assert "print(itmes)" not in desk.accept_all()


def test_keystrokes_are_one_edit_that_follows_its_line():
    desk = Desk({"a": "a\nb = 1\nc\n"})
    desk.type("1", "22")
    desk.put(RecentEdit("a", 0, ("a\n",), ("new\n", "a\n")), by_user=False)
    assert desk.recent.edits == [RecentEdit("a", 2, ("b = 1\n",), ("b = 22\n",))]
    desk.put(RecentEdit("a", 2, ("b = 22\n",), ("b = 3\n",)), by_user=False)
    assert not desk.recent.edits


def test_several_cursors_make_one_edit_each():
    recent = RecentEdits()
    for old, new in (("x\n", "xy\n"), ("xy\n", "xyz\n")):
        recent.note([RecentEdit("a", line, (old,), (new,)) for line in (4, 1)])
    assert recent.edits == [RecentEdit("a", line, ("x\n",), ("xyz\n",)) for line in (4, 1)]
