import pytest

from tenon.suggest.cache import CursorSnapshot, SuggestionCache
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
    scene = CompletionContext(
        "a.py", "python", f"{filler}rare_helper(", f")\n{filler}", tabs, edits, "Tidy up. " * 900
    )
    text = chat_request(scene, window).messages[0].blocks[0].text
    assert len(text) < most
    assert all(part in text for part in ("rare_helper(<CURSOR>)", "(depth)", "+edit 29", "Tidy up."))
    assert "Unrelated" not in text
