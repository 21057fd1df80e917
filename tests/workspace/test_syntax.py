from pathlib import Path

import pytest

from tenon.workspace.readers.syntax import new_syntax_error


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("a.py", "x = 1\ndef f(a): pass\n", "x = 1\ndef f(a: pass\n"),
        ("a.py", "if x:\n    a\n", "if x:\na\n"),
        ("a.ts", "let a;\nf(1);\n", "let a;\nf(1;\n"),
        ("a.json", '{\r\n"a": 1}', '{\r\n"a": 1,}'),
        ("a.toml", "a = 1\nb = 2\n", "a = 1\nb = \n"),
        ("a.yml", "a: !Ref x\nb: [1]\n---\nc: 1\n", "a: 1\nb: [1\n"),
    ],
)
def test_only_an_edit_that_breaks_a_file_is_blamed(name, good, bad):
    assert "line 2" in new_syntax_error(Path(name), good, bad)
    assert new_syntax_error(Path(name), None, bad)
    assert not new_syntax_error(Path(name), bad, good)
    assert not new_syntax_error(Path(name), bad, bad + "\n")


def test_a_newer_pythons_syntax_is_no_error():
    assert not new_syntax_error(Path("a.py"), "x = 1\n", "type X[T] = list[T]\n")
