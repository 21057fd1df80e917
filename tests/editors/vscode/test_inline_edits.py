"""The inline edit, in real VS Code with auto-save on."""

import json
import threading

from playwright.sync_api import expect

from support import HttpError, Reply

WINDOW = {"linked": True, "settings": {"files.autoSave": "afterDelay", "files.autoSaveDelay": 50}}
BEFORE = "def f(x):\n    return x+1\n\n\n\nend = 0\n"


def fenced(text):
    return f"```python\n{text}\n```"


def instruct(code, prompt, *keys):
    for key in keys or ["Alt+k"]:
        code.keyboard.press(key)
    answer(code, prompt)


def answer(code, prompt):
    expect(code.picker).to_contain_text("Tenon: ")
    expect(code.picker.locator("input")).to_be_focused()
    code.keyboard.type(prompt)
    code.keyboard.press("Enter")


def insets(code):
    return code.page.locator(".review-widget .comment-body")


def button(code, title):
    return insets(code).get_by_text(title)


def test_a_selection_is_refined_beside_typing_and_saved_only_once_accepted(code):
    release = threading.Event()
    first = Reply(fenced("    return x + 2"), before=lambda: release.wait(60))
    code.service.script(first, fenced("    return x + 3 < 4  # <b>"))
    code.open("add.py", BEFORE)
    code.keyboard.press("ArrowDown")
    code.keyboard.press("Shift+End")
    instruct(code, "Add two")
    expect(button(code, "Cancel (Esc)")).to_be_visible()
    code.keyboard.press("Control+End")
    code.keyboard.type("# typed")
    release.set()
    expect(insets(code)).to_contain_text("return x + 2")
    code.until(lambda: code.disk("add.py") == f"{BEFORE}# typed".encode())

    button(code, "Refine").click()
    answer(code, "Compare")
    expect(insets(code)).to_contain_text("return x + 3 < 4  # <b>")
    expect(button(code, "Accept (Alt+Enter)")).to_be_visible()
    code.keyboard.press("Alt+Enter")
    expect(insets(code)).to_have_count(0)
    accepted = BEFORE.replace("x+1", "x + 3 < 4  # <b>")
    code.until(lambda: code.disk("add.py") == f"{accepted}# typed".encode())
    code.keyboard.press("Control+z")
    code.until(lambda: "\n".join(code.lines("add.py")) == f"{BEFORE}# typed")


def test_a_failed_request_keeps_its_prompt_and_escape_rejects(code):
    code.service.script(HttpError(403, "no entry"), fenced("import os"))
    code.open("write.py", "\nend = 0\n")
    instruct(code, "Import os", "Control+k", "Control+k")
    expect(insets(code)).to_contain_text("no entry")
    expect(button(code, "Set API Key")).to_be_visible()
    code.keyboard.press("Alt+k")
    expect(code.picker.locator("input")).to_be_focused()
    expect(code.picker.locator("input")).to_have_value("Import os")
    code.keyboard.press("Enter")
    expect(insets(code)).to_contain_text("import os")
    code.keyboard.press("Escape")
    expect(insets(code)).to_have_count(0)
    assert code.lines("write.py") == ["", "end = 0", ""]


def test_a_notebook_cell_gets_a_suggestion_and_an_inline_edit(code):
    cells = [
        {"cell_type": "code", "execution_count": None, "metadata": {}, "outputs": [], "source": source}
        for source in ("frame = load()", "shown = ")
    ]
    notebook = {"nbformat": 4, "nbformat_minor": 2, "metadata": {}, "cells": cells}
    code.project.write("run.ipynb", json.dumps(notebook))
    code.open_tab("run.ipynb")
    line = code.page.locator(".notebookOverlay .view-line:visible", has_text="shown")
    line.click()
    code.keyboard.press("End")
    code.service.script("frame.head()", fenced("shown = frame.tail()"))
    code.command("Trigger Inline Suggestion")
    expect(line).to_contain_text("frame.head()")
    assert "frame = load()" in code.service.last.text
    code.keyboard.press("Tab")
    instruct(code, "Show the end", "Shift+Home", "Alt+k")
    expect(code.page.locator(".monaco-hover:visible", has_text="Alt+Enter")).to_contain_text("frame.tail()")
    code.keyboard.press("Alt+Enter")
    expect(line).to_have_text("shown = frame.tail()")


def test_keys_that_outrun_the_input_stay_out_of_the_file(code):
    code.service.script(fenced("def g(x):"))
    code.open("fast.py", BEFORE)
    code.keyboard.press("Shift+End")
    code.link.delay = 1
    code.keyboard.press("Alt+k")
    code.keyboard.type("too soon\n")
    code.link.delay = 0
    expect(code.picker).to_contain_text("Edit the Selection")
    assert "\n".join(code.lines("fast.py")) == BEFORE
    answer(code, "Rename")
    expect(button(code, "Accept (Alt+Enter)")).to_be_visible()
    code.keyboard.press("Alt+Enter")
    code.until(lambda: code.disk("fast.py") == BEFORE.replace("f(x)", "g(x)").encode())


def test_an_instruction_that_crosses_an_acceptance_starts_a_new_edit(code):
    release = threading.Event()
    code.service.script(Reply(fenced("first = 1"), before=lambda: release.wait(60)), fenced("second = 2"))
    code.open("cross.py", "old = 0\n")
    instruct(code, "Change", "Shift+End", "Alt+k")
    expect(button(code, "Cancel (Esc)")).to_be_visible()
    code.keyboard.press("Alt+Enter")
    code.keyboard.press("Alt+k")
    expect(code.picker).to_contain_text("Refine the Edit")
    release.set()
    expect(insets(code)).to_have_count(0)
    answer(code, "Add another")
    expect(insets(code)).to_contain_text("second = 2")
    assert "Add another" in code.service.last.text
