import pytest

from reading import Project
from tenon.core.errors import ToolError
from tenon.tools.list_code_definition_names import list_code_definition_names as definitions

IN_A_CLASS = "class A {\n  void f() {\n  }\n};\n", "1-4 | class A\n2-3 |   void f()"
SOURCES = {
    "py": ("class A:\n    @cache\n    def f():\n        pass\n", "1-4 | class A:\n2-4 |   def f():"),
    "sh": ("f() {\n  :\n}\n", "1-3 | f()"),
    "c": ("struct a *p;\nint f(void) {\n}\n", "2-3 | int f(void)"),
    "cpp": IN_A_CLASS,
    "cs": IN_A_CLASS,
    "java": ("class A {\n  @Test\n  void f() {}\n}\n", "1-4 | class A\n2-3 |   void f() {}"),
    "go": ("package a\ntype A int\nfunc (a A) f() {\n}\n", "2-2 | type A int\n3-4 | func (a A) f()"),
    "js": ("let n = 1\nconst f = () => {\n}\n", "2-3 | const f = () =>"),
    "ts": ("interface A {\n  f(): void\n}\n", "1-3 | interface A\n2-2 |   f(): void"),
    "tsx": ("function A() {\n  return <b/>\n}\n", "1-3 | function A()"),
    "lua": (
        "M.f = function()\nend\nfunction M.g() end\n",
        "1-2 | M.f = function()\n3-3 | function M.g() end",
    ),
    "php": ("<?php\nfunction f() {\n}\n", "2-3 | function f()"),
    "rb": ("module A\n  def f\n  end\nend\n", "1-4 | module A\n2-3 |   def f"),
    "rs": ("impl A {\n  fn f() {}\n}\n", "1-3 | impl A\n2-2 |   fn f() {}"),
}


@pytest.mark.parametrize("suffix", SOURCES)
async def test_each_language(tmp_path, suffix):
    source, outline = SOURCES[suffix]
    result = await Project(tmp_path, {f"a.{suffix}": source}).call(definitions, path=".")
    assert result.text == f"a.{suffix}\n{outline}"


async def test_a_folder_shows_unsaved_text_and_no_secrets(tmp_path):
    project = Project(tmp_path, {"a.py": "def old(): ...", "s.py": "def key(): ...", ".tenonignore": "s.py"})
    (tmp_path / "link.py").symlink_to("s.py")
    project.type("a.py", "def new(): ...")
    assert (await project.call(definitions, path=".")).text == "a.py\n1-1 | def new(): ..."


async def test_a_long_outline_is_cut(tmp_path):
    project = Project(tmp_path, {"a.py": "def f(): ...\n" * 1000})
    assert "Cut here" in (await project.call(definitions, 1000, path="a.py")).text


async def test_an_unknown_language_is_explained(tmp_path):
    with pytest.raises(ToolError, match="no parser"):
        await Project(tmp_path, {"a.txt": ""}).call(definitions, path="a.txt")
