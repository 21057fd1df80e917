import pytest

from tenon.suggest.next_edit.model_rewrite import EditableRegion, edits_from
from tenon.text.recent_edits import RecentEdit

TEXT = "def area(width, height):\n    total = width\n    print(total)\n    return total\n"
BETTER = TEXT.replace("= width", "= width * height")
RECENT = [RecentEdit("a", 7, ("def area(width):\r\n",), ("def area(width, height):\r\n",))]
WINDOW = EditableRegion("a", 7, TEXT.replace("\n", "\r\n").splitlines(keepends=True))


@pytest.mark.parametrize("reply", [BETTER, f"```python\n{BETTER}```", f"<window>\n{BETTER}</window>\n"])
def test_a_rewrite_becomes_edits_with_the_files_line_ends(reply):
    expected = RecentEdit("a", 8, ("    total = width\r\n",), ("    total = width * height\r\n",))
    assert edits_from(reply, WINDOW, RECENT) == [expected]


@pytest.mark.parametrize(
    "reply",
    [
        "",
        TEXT,
        "You should multiply the width by the height.",
        f"Here it is:\n{BETTER}",
        f"{BETTER}That uses the height.",
        BETTER.removesuffix("    return total\n"),
        BETTER.removesuffix("tal\n"),
        TEXT.replace(", height", ""),
    ],
)
def test_prose_a_stump_and_an_undoing_are_dropped(reply):
    assert edits_from(reply, WINDOW, RECENT) == []
