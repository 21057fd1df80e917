"""In these texts, `«old»` is the name that the user types over, and `‹old|new›` is what must follow."""

import re

import pytest

from support.desk import Desk

CASES = {
    "blocks are no functions": {
        "a.ts": """function f(all: string[]) {
  let ‹name› = "title"; // title
  for (const x of all) {
    if (x) {
      «name» += x;
    }
  }
  return `name ${‹name›}`;
}
function g(name) { return name; }
"""
    },
    "shorthands and keys": {
        "a.tsx": """function f(«name»: string) {
  save({ ‹name|name: title›, id });
  save({ name: 1 }, user.name, ‹name›);
  all.map((name) => name);
  { const name = 1; use(name); }
  return <A name={‹name›} />;
}
"""
    },
    "destructuring": {"a.js": "const { ‹name|name: title› = 1 } = user;\nshow(«name»);\nf(‹name›);\n"},
    "var is hoisted": {"a.js": "function f() {\n  if (a) { var «name» = 1; }\n  return ‹name›;\n}\nname;\n"},
    "an import keeps its module's name": {
        "a.ts": "import { ‹name|name as title› } from './b';\nf(«name»);\n",
        "b.ts": "export const name = 1;\n",
        "c.ts": "import { name } from './b';\n",
    },
    "an export list keeps the public name": {
        "a.ts": "const «name» = 1;\nexport { ‹name|title as name› };\nf(‹name›);\n",
        "b.ts": "import { name } from './a';\n",
    },
    "importers follow an export": {
        "a.ts": "export function «name»() {}\n",
        "b.ts": "import { ‹name› } from './a.js';\nf({ ‹name|name: title› });\n‹name›();\nx.name();\n",
        "c.ts": "import { ‹name› as n } from './a';\nimport * as all from './a';\nall.‹name›();\n",
        "d.ts": "import { name } from './other';\nname();\n",
    },
    "python scopes": {
        "a.py": """name = 0
def f(«name»=name):
    g(name=‹name›, text="name title")
    all = [name for name in ‹name›]
    def inner():
        nonlocal ‹name›
        ‹name› = f"{‹name›}"
    def other():
        name = 1
    return ‹name›.name
"""
    },
    "python modules": {
        "a.py": "def «name»(): ...\nclass A:\n  name = 1\n  def f(self):\n    return ‹name›(), self.name\n",
        "b.py": "from a import (\n    ‹name›,\n)\n‹name›()\ndef f(name): return name\n",
        "c.py": "import a\na.‹name›()\nother.name()\nname = 1\n",
    },
    "members of one class": {
        "a.py": """class A:
    def __init__(self, name):
        self.«name» = name
    def f(self, path):
        return self.‹name›, path.name
class B:
    def f(self):
        self.name = 1
def g(a: A):
    return a.‹name›
"""
    },
    "go": {
        "p/a.go": """package p
func f(«name» string) T {
\tif name := g(‹name›); name != "" {
\t\tuse(name)
\t}
\treturn T{name: ‹name›}
}
"""
    },
    "a package of go": {
        "p/a.go": "package p\nfunc «name»() {}\n",
        "p/b.go": "package p\nfunc f() { ‹name›() }\n",
        "q/c.go": "package q\nfunc f() { name(); p.‹name›() }\n",
    },
    "rust": {
        "a.rs": """fn f(«name»: String) -> User {
    println!("name {‹name›} {}", x.name);
    let user = User { ‹name|name: title›, id };
    let name = ‹name›.trim();
    keep(name)
}
"""
    },
    "a pattern of rust": {
        "a.rs": "fn f(u: U) {\n    let U { ‹ref name|name: ref title› } = u;\n    g(«name»);\n}\n"
    },
    "a field of rust": {
        "a.rs": """struct User { «name»: u8 }
impl User {
    fn new(name: u8) -> Self { Self { ‹name|title: name› } }
    fn name(&self) -> u8 { self.‹name› }
}
"""
    },
    "java": {
        "A.java": """class A {
  private String «name»;
  A(String name) { this.‹name› = name; }
  String name() { return ‹name›; }
  void f() { for (String name : all) { use(name); } name(); }
}
"""
    },
    "c": {
        "a.c": "int «name»(int a) { return a; }\n",
        "a.h": "int ‹name›(int a);\nint other(int name);\n",
        "b.c": "int f(void) { s->name = ‹name›(1); { int name = 1; return name; } }\n",
        "c.c": "static int name(void) { return name(); }\n",
    },
    "c sharp": {
        "a.cs": "class A {\n  void F(int «name») {\n    G(name: ‹name›, x.name);\n  }\n  int name;\n}\n"
    },
    "a parameter that is a member": {
        "a.ts": "class A {\n  constructor(private «name»: T) {}\n  f(name) { return this.‹name›; }\n}\n"
    },
    "an importer has the new name already": {
        "a.py": "def «name»(): ...\n",
        "b.py": "from a import name\ntitle = 1\nname()\n",
    },
    "the new name is taken": {"a.ts": "function f(name, title) {\n  g(«name»);\n  h(name);\n}\n"},
    "an inner name would capture it": {
        "a.ts": "function f(«name») {\n  all.map((title) => title + name);\n  g(‹name›);\n}\n"
    },
}


def before(text):
    return re.sub(r"[«‹]([^|»›]*)(?:\|[^›]*)?[»›]", r"\1", text)


def after(text):
    return re.sub(r"[«‹][^|»›]*(?:\|([^›]*))?[»›]", lambda mark: mark[1] or "title", text)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("case", CASES)
def test_a_rename_reaches_its_references_and_nothing_else(case, line_end):
    files = {name: text.replace("\n", line_end) for name, text in CASES[case].items()}
    desk = Desk({name: before(text) for name, text in files.items()})
    typed_line = next(line for line in files[desk.first].splitlines() if "«" in line)
    desk.type(before(typed_line), before(typed_line.replace("«name»", "title")))
    desk.accept_all()
    assert {name: desk.text(name) for name in files} == {name: after(text) for name, text in files.items()}


def test_spelling_out_a_shorthand_starts_a_rename():
    desk = Desk({"a.js": "const { name } = user;\nshow(name);\n"})
    desk.type("{ name", "{ name: title")
    assert desk.accept_all() == ["show(title);"]


def test_another_call_of_the_standard_library_is_no_rename():
    desk = Desk({"a.js": "if (path.includes('a')) f();\nif (path.includes('b')) g();\n"})
    desk.type("includes", "startsWith")
    assert desk.offer() is None


def test_an_annotation_is_no_rename():
    desk = Desk({"a.py": "name = 1\nshow(name)\n"})
    desk.type("name =", "name: Title =")
    assert desk.offer() is None


@pytest.mark.parametrize(
    ("other_import", "offers"),
    [
        ("", ["Shadow view;"]),
        ("import ui.Color;\n", ["Shadow view;"]),
        ("import ui.Manager;\nclass B extends Manager {}\n", ["Shadow view;"]),
        ("import ui.Manager;\n", []),
    ],
)
def test_a_replaced_import_is_followed_unless_an_unused_one_is_its_likelier_successor(other_import, offers):
    desk = Desk({"A.java": f"import ui.OldManager;\n{other_import}class A {{\n  OldManager view;\n}}\n"})
    desk.type("OldManager", "Shadow")
    assert desk.accept_all() == offers


def test_the_first_use_settles_which_import_is_the_successor():
    imports = "import { Manager } from 'ui';\nimport { OldManager } from 'ui';\n"
    desk = Desk({"a.ts": imports + "f(OldManager);\ng(OldManager);\n"})
    desk.type("OldManager", "Shadow")
    assert desk.offer() is None
    desk.type("f(OldManager", "f(Shadow")
    assert desk.accept_all() == ["g(Shadow);"]
