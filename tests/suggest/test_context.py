import pytest

from tenon.suggest.cache import CursorSnapshot, SuggestionCache
from tenon.suggest.names.signatures import signatures_near
from tenon.suggest.prompt import CompletionContext, chat_request


@pytest.mark.parametrize(
    ("before", "after", "rest"),
    [
        ("x = ", "\n", "len(items)"),
        ("x = le", "\n", "n(items)"),
        ("x = len(", ")\n", "items"),
        ("x = len(items)", "\n", None),
        ("x = m", "\n", None),
        ("y = le", "\n", None),
        ("x = le", "\nmore\n", None),
    ],
)
def test_what_is_left_of_a_suggestion(before, after, rest):
    memory = SuggestionCache()
    memory.add(CursorSnapshot("a", "x = ", "\n"), "len(items)")
    assert memory.get(CursorSnapshot("a", before, after)) == rest
    assert memory.get(CursorSnapshot("b", before, after)) is None


@pytest.mark.parametrize(("window", "most"), [(None, 12_000), (2048, 4500)])
def test_the_context_keeps_to_its_budget_and_to_what_matters(window, most):
    filler = "".join(f"name_{n} = compute({n})\n" for n in range(5000))
    tabs = {"lib.py": f"{filler}\ndef rare_helper(depth): ...\n\n{filler}", "notes.md": "Unrelated words."}
    edits = [("a.py", "old " * 20, f"edit {n}") for n in range(30)]
    before = f"{filler}rare_helper("
    after = f")\n{filler}"
    signatures = signatures_near(tabs, before, after)
    scene = CompletionContext("a.py", "python", before, after, signatures, edits, "Tidy up. " * 900)
    text = chat_request(scene, window).messages[0].blocks[0].text
    assert len(text) < most
    assert all(part in text for part in ("rare_helper(<CURSOR>)", "(depth)", "+edit 29", "Tidy up."))
    assert "Unrelated" not in text


@pytest.mark.parametrize(
    ("label", "text", "signature"),
    [
        ("a.py", "@cache\ndef area(\n    w,\n) -> int:\n    return w\n", "def area(\n    w,\n) -> int:"),
        (
            "a.py",
            "class area:\n    w: int\n\n    def grow(self, by):\n        pass\n",
            "class area:\n    w: int\n    def grow(self, by):",
        ),
        ("a.ts", "export function area(w: number) {\n  return w;\n}\n", "export function area(w: number)"),
        ("a.ts", "interface area {\n  w: number;\n}\n", "interface area {\n  w: number;\n}"),
        ("a.go", "package a\nfunc (b Box) area() int {\n\treturn 1\n}\n", "func (b Box) area() int"),
        ("a.rs", "impl Box {\n    fn area(&self) -> u8 {\n        1\n    }\n}\n", "fn area(&self) -> u8"),
        ("a.h", "int area(int w);\n", "int area(int w);"),
    ],
)
def test_a_name_near_the_cursor_brings_its_signature_and_no_look_alike(label, text, signature):
    files = {label: text, "b.py": "total = area(1)\n\ndef other():\n    def area(local): ...\n"}
    assert signatures_near(files, "total = area(", "") == [(label, signature)]
