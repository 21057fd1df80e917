"""Offers of the next edit, in real VS Code."""

import contextlib
import threading

import pytest
from playwright.sync_api import expect

from support import Reply

WINDOW = {
    "linked": True,
    "settings": {"editor.quickSuggestions": None},
    "files": {
        ".vscode/own.code-snippets": {"A name": {"prefix": "fruit", "body": "${1:ripe}_${2:limes}"}},
        # Tenon keeps its list of closed files for a while, so this one is there from the start.
        "caller.py": b"from shapes import perimeter\n",
    },
}
# Decorations are drawn by style sheets, so their text is in no element.
_DECORATIONS = """spans => spans.map(span => getComputedStyle(span, '::after').content)
    .filter(content => content.startsWith('"')).map(content => content.slice(1, -1)).filter(Boolean)"""


@pytest.fixture
def suggesting(code):
    """Suggestions are on, and the model has no ghost text unless the test puts it in this list."""
    ghost = []
    code.service.script(*[lambda request: ghost[0] if ghost else ""] * 200)
    code.status.click()
    expect(code.status).to_contain_text("suggestions on")
    yield ghost
    code.status.click()
    expect(code.status).to_contain_text("suggestions off")


def drawn(code):
    texts = code.page.locator(".editor-instance .view-line span").evaluate_all(_DECORATIONS)
    return sorted(text.replace("\xa0", " ") for text in texts)


def settles(code, look, wanted):
    with contextlib.suppress(AssertionError):
        code.until(lambda: look() == wanted)
        return
    assert look() == wanted  # for the difference


def shows(code, *texts):
    settles(code, lambda: drawn(code), sorted(texts))


def press(code, *keys):
    for key in keys:
        code.keyboard.press(key)


def press_unheard(code, *keys):
    """The extension hears of the first key only after the last."""
    code.link.delay = 1.5
    press(code, *keys)
    code.link.delay = 0


def rename_first_word(code, name):
    press(code, "Control+Home", "Control+Shift+ArrowRight")
    code.keyboard.type(name)


def reads(code, name, *lines):
    settles(code, lambda: code.lines(name)[: len(lines)], list(lines))


def test_tab_jumps_and_accepts_down_the_file_and_into_another(code, suggesting):
    code.open("other.py", "import far\n\nprint(far.x, count)\n")
    gap = "pass\r\n" * 80
    code.open("far.py", f"count = 1\r\nprint('😀', count)\r\n{gap}del count\r\n".encode())
    rename_first_word(code, "größe")
    shows(code, "größe", "Tab to accept")
    press(code, "Tab")
    shows(code, "Tab to jump to line 83")
    press(code, "Tab")
    shows(code, "größe", "Tab to accept")
    press(code, "Tab")
    shows(code, "Tab to jump to line 3 of other.py")
    press(code, "Control+s")
    renamed = f"größe = 1\r\nprint('😀', größe)\r\n{gap}del größe\r\n"
    code.until(lambda: code.disk("far.py") == renamed.encode())
    press(code, "Tab")
    shows(code, "größe", "Tab to accept")
    press(code, "Tab")
    shows(code)
    code.keyboard.type("!")
    reads(code, "other.py", "import far", "", "print(far.x, größe!)")
    code.open("far.py")
    press(code, "Control+z", "Control+s")
    code.until(lambda: code.disk("far.py") == renamed.replace("del größe", "del count").encode())


def test_offers_reach_a_file_with_no_tab_and_a_caller_with_no_ready_text(code, suggesting):
    code.open("shapes.py", "def perimeter(side): ...\n")
    press(code, "Control+ArrowRight", "ArrowRight", "Control+Shift+ArrowRight")
    code.keyboard.type("outline")
    shows(code, "Tab to jump to line 1 of caller.py")
    press(code, "Tab")
    shows(code, "outline", "Tab to accept")
    press(code, "Tab")
    reads(code, "caller.py", "from shapes import outline")

    code.open("calls.py", "def area(w): ...\narea(1)\n")
    press(code, "End", *["ArrowLeft"] * 6)
    code.keyboard.type(", h")
    shows(code, "Tab to jump here: area needs h")
    press(code, "Tab")
    shows(code)
    code.keyboard.type(", 2")
    reads(code, "calls.py", "def area(w, h): ...", "area(1, 2)")


def test_tab_still_indents_and_a_dismissed_offer_stays_away(code, suggesting):
    code.open("keys.py", "apples = 1\nprint(apples)\nlen(apples)\n")
    rename_first_word(code, "pears")
    shows(code, "pears", "Tab to accept")
    press(code, "Home")
    shows(code, "pears", "Next edit")
    press(code, "Tab")
    reads(code, "keys.py", "    pears = 1")
    press(code, "Backspace", "Shift+End")
    shows(code, "pears", "Next edit")
    press(code, "Escape")  # It ends the selection first.
    shows(code, "pears", "Tab to accept")
    press(code, "Escape")
    shows(code)
    code.command("Tenon: Suggest the Next Edit")
    shows(code, "pears", "Tab to accept")
    press(code, "Tab")
    reads(code, "keys.py", "pears = 1", "print(apples)", "len(pears)")


def test_the_label_names_no_tab_while_a_snippet_has_it(code, suggesting):
    def lists_the_snippet():
        code.command("Snippets: Insert Snippet")
        expect(code.picker.get_by_placeholder("snippet")).to_be_visible()
        if code.picker.get_by_text("fruit", exact=True).count():
            return True
        press(code, "Escape")
        return False

    code.open("snippet.py", "quinces = 1\nprint(quinces)\n")
    press(code, "Control+Shift+ArrowRight")
    code.until(lists_the_snippet, "VS Code to read the snippet's file")
    code.pick("fruit")
    reads(code, "snippet.py", "ripe_limes = 1")
    code.keyboard.type("red")
    shows(code, "red_limes", "Next edit")
    press(code, "End")
    shows(code, "red_limes", "Tab to accept")


def test_keys_that_outrun_a_slow_link_stay_the_users(code, suggesting):
    code.open("slow.py", "wide = 1\nprint(wide)\n")
    rename_first_word(code, "broad")
    press(code, "End")
    shows(code, "broad", "Tab to accept")
    press_unheard(code, "0", "Tab", "#", "Enter", "Tab", "1")
    reads(code, "slow.py", "broad = 10  #", "    1", "print(wide)")

    code.open("late.py", "tall = 1\nprint(tall)\n")
    rename_first_word(code, "high")
    shows(code, "high", "Tab to accept")
    press_unheard(code, "Tab", "-")  # The acceptance arrives at text that has changed.
    shows(code)
    press(code, "Control+s")
    code.until(lambda: code.disk("late.py") == b"high- = 1\nprint(tall)\n")


def test_the_completion_list_and_ghost_text_come_first(code, suggesting):
    code.open("menu.py", "old = 1\nprint(old)\nfresher = 2\n")
    rename_first_word(code, "fresh")
    listed = code.page.locator(".suggest-widget.visible")
    press(code, "Control+Space")
    expect(listed).to_contain_text("fresher")
    shows(code, "fresh", "Next edit")  # Tab would take the list's item.
    press(code, "Escape")
    expect(listed).to_be_hidden()
    shows(code, "fresh", "Tab to accept")
    press(code, "Control+Space")
    expect(listed).to_contain_text("fresher")
    press(code, "Tab")
    reads(code, "menu.py", "fresher = 1", "print(old)")

    code.open("ghost.py", "first\nprint(first)\n")
    suggesting.append("_place")
    rename_first_word(code, "x")
    expect(code.page.locator(".ghost-text-decoration, .ghost-text").first).to_be_visible()
    suggesting.clear()
    shows(code)
    press(code, "Tab")
    shows(code, "x_place", "Tab to accept")


def test_an_offer_keeps_its_tab_while_ghost_text_is_only_asked_for(code, suggesting):
    code.open("kept.py", "near = 1\nprint(near)\n")
    rename_first_word(code, "close")
    press(code, "End")
    shows(code, "close", "Tab to accept")
    before, release = len(code.service.requests), threading.Event()
    suggesting.append(Reply("", before=lambda: release.wait(60)))
    try:
        code.command("Trigger Inline Suggestion")
        code.until(lambda: len(code.service.requests) > before, "the request")
        press(code, "Tab")
        reads(code, "kept.py", "close = 1", "print(close)")
    finally:
        release.set()


def test_asked_by_hand_the_model_offers_lines_in_a_split_editor(code):
    code.project.configure(suggest={"next_edit": True})
    before = len(code.service.requests)
    text = "def area(width):\n    total = width\n    return total\n"
    better = "def area(width, h):\n    assert h > 0\n    total = width * h\n    return total\n"
    release = threading.Event()
    code.service.script(Reply(better, before=lambda: release.wait(60)), better, better)
    code.open("area.py", text)
    code.command("View: Split Editor Right")
    expect(code.page.locator(".editor-instance")).to_have_count(2)
    press(code, "End", "ArrowLeft", "ArrowLeft")
    code.keyboard.type(", ")
    code.command("Tenon: Suggest the Next Edit")
    code.until(lambda: len(code.service.requests) > before, "the request")
    looking = code.page.locator(".statusbar").get_by_text("looking for the next edit")
    expect(looking).to_be_visible()
    code.keyboard.type("h")
    expect(looking).to_be_hidden()
    release.set()
    code.command("Tenon: Suggest the Next Edit")
    line = "assert h > 0 ⏎ total = width * h"
    shows(code, line, line, "Tab to jump here")
    assert len(code.service.requests) == before + 2
    press(code, "Tab")
    expect(code.page.locator(".monaco-editor .monaco-hover:visible")).to_contain_text(
        "+     total = width * h"
    )
    press(code, "Tab")
    shows(code)
    press(code, "Control+s")
    code.until(lambda: code.disk("area.py") == better.encode())
    code.until(lambda: len(code.service.requests) == before + 3, "the request for the offer after it")
    code.project.configure(suggest={"next_edit": False})
