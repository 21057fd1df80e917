"""Notebooks that are open in VS Code's notebook editor."""

import json

import pytest
from playwright.sync_api import expect

from support import block, call, edit

WINDOW = {"linked": True}
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
OTHER_LAYOUT = {"indent": 2, "sort_keys": False}
OUTPUTS = [
    {"name": "stdout", "output_type": "stream", "text": ["drawn\n", "twice\n"]},
    {"data": {"image/png": PIXEL, "text/plain": ["<Figure>"]}, "metadata": {}, "output_type": "display_data"},
    {"ename": "Oops", "evalue": "no", "output_type": "error", "traceback": ["one", "two"]},
]


def cell(name, source, **more):
    made = {"cell_type": "code", "execution_count": None, "id": name, "metadata": {}, "outputs": []}
    return made | {"source": source.splitlines(keepends=True)} | more


NOTES = cell("notes", "# notes")
SIZES = cell("sizes", "size = 1\n\n# é\n\nplot(size)", execution_count=3, metadata={"tags": ["kept"]})
SIZES["outputs"] = OUTPUTS


def notebook(*cells, indent=1, sort_keys=True):
    whole = {"nbformat": 4, "nbformat_minor": 5, "metadata": {"language_info": {"name": "python"}}}
    return json.dumps(whole | {"cells": cells}, indent=indent, sort_keys=sort_keys, ensure_ascii=False) + "\n"


def with_source(original, source):
    return original | {"source": source.splitlines(keepends=True)}


RESIZED = with_source(SIZES, "size = 2\n\n# é\n\nplot(size)")


def open_notebook(code, name, text=None):
    code.project.write(name, text or notebook(NOTES, SIZES))
    code.open_tab(name)
    expect(line(code, "# notes")).to_be_visible()


def line(code, text):
    return code.page.locator(".notebookOverlay .view-line:visible", has_text=text)


def type_after(code, text, typed):
    line(code, text).click()
    code.keyboard.press("End")
    code.keyboard.type(typed)


def approve(code):
    code.chat.get_by_role("button", name="Approve", exact=True).click()


def run_approved(code, *calls):
    finish = code.ask(*calls)
    approve(code)
    return finish()[-1].result


def saved_cells(code, name):
    code.open_tab(name)
    code.command("File: Save")
    code.until(lambda: not code.is_unsaved(name))
    return json.loads(code.disk(name))["cells"]


@pytest.fixture(autouse=True)
def _fast_again(code):
    yield
    code.link.delay = 0


@pytest.mark.parametrize("layout", [{}, OTHER_LAYOUT], ids=["Jupyter's", "another"])
def test_unsaved_cells_are_read_reviewed_edited_and_undone_but_not_saved(code, layout):
    name = f"unsaved{len(layout)}.ipynb"
    open_notebook(code, name, notebook(NOTES, SIZES, **layout))
    type_after(code, "# notes", " of mine")
    code.command("Notebook: Insert Code Cell Below")
    expect(code.page.locator(".notebookOverlay .code-cell-row")).to_have_count(3)
    expect(code.page.locator(".notebookOverlay .monaco-editor.focused .view-lines")).to_have_text("")
    code.keyboard.type("fresh = 1")

    changes = block("fresh = 1", "fresh = 22") + block("size = 1", "size = 2")
    finish = code.ask(call("read_file", path=name), call("replace_in_file", path=name, diff=changes))
    review = code.page.locator('.monaco-editor[data-uri^="tenon-review:"]')
    expect(review.locator(".view-line", has_text="Cell 2, code")).to_be_visible()
    expect(code.boxes.filter(has_text="1 of 2")).to_contain_text("+fresh = 22")
    expect(review).not_to_contain_text("cell_type")
    expect(review).not_to_contain_text("You changed these lines")
    approve(code)
    _, read, edited = finish()

    assert "# notes of mine\n[Cell 2, code]\nfresh = 1\n" in read.result.text
    assert "[Output]\ndrawn\ntwice" in read.result.text and not edited.result.is_error
    expect(line(code, "fresh = 22")).to_be_visible()
    expect(line(code, "size = 2")).to_be_visible()
    assert code.project.read(name) == notebook(NOTES, SIZES, **layout) and code.is_unsaved(name)
    code.command("Tenon: Undo the Last Turn")
    expect(line(code, "size = 1")).to_be_visible()
    assert code.project.read(name) == notebook(NOTES, SIZES, **layout)
    code.command("Tenon: Redo")
    expect(line(code, "size = 2")).to_be_visible()
    notes, fresh, sizes = saved_cells(code, name)
    assert (notes["source"], fresh["source"], sizes) == (["# notes of mine"], ["fresh = 22"], RESIZED)


@pytest.mark.parametrize(
    ("layout", "in_front"), [({}, True), (OTHER_LAYOUT, False)], ids=["Jupyter's in front", "another behind"]
)
def test_an_edit_of_a_clean_notebook_is_saved_with_every_other_byte(code, layout, in_front):
    name = f"clean{len(layout)}{in_front}.ipynb"
    open_notebook(code, name, notebook(NOTES, SIZES, **layout))
    if not in_front:
        code.open("front.txt", "")

    assert not run_approved(code, edit(name, "size = 1", "size = 2")).is_error

    assert code.project.read(name) == notebook(NOTES, RESIZED, **layout)
    code.open_tab(name)
    expect(line(code, "size = 2")).to_be_visible()
    assert not code.is_unsaved(name)
    if not in_front:
        code.open("front.txt")
    code.command("Tenon: Undo the Last Turn")
    code.until(lambda: code.project.read(name) == notebook(NOTES, SIZES, **layout))
    code.open_tab(name)
    expect(line(code, "size = 1")).to_be_visible()
    code.until(lambda: not code.is_unsaved(name))


def test_a_clean_notebook_that_a_save_would_lay_out_anew_is_left_for_the_user_to_save(code):
    text = notebook(NOTES, SIZES, **OTHER_LAYOUT)
    open_notebook(code, "laid-out.ipynb", text)
    line(code, "size = 1").click()

    run_approved(code, edit("laid-out.ipynb", "size = 1", "size = 2"))

    expect(line(code, "size = 2")).to_be_visible()
    assert code.project.read("laid-out.ipynb") == text and code.is_unsaved("laid-out.ipynb")
    finish = code.ask(call("execute_command", command="grep 'size =' laid-out.ipynb"))
    code.chat.get_by_role("button", name="Save 1 File and Run").click()
    assert "size = 2" in finish()[-1].result.text


def test_one_undo_key_takes_back_an_edit_and_keeps_the_typing(code):
    open_notebook(code, "keys.ipynb")
    type_after(code, "# é", " mine")
    changes = block("size = 1", "size = 2") + block("plot(size)", "draw(size)")
    run_approved(code, call("replace_in_file", path="keys.ipynb", diff=changes))
    line(code, "draw(size)").click()

    code.keyboard.press("Control+z")

    expect(line(code, "size = 1")).to_be_visible()
    assert saved_cells(code, "keys.ipynb")[1]["source"] == [
        "size = 1\n",
        "\n",
        "# é mine\n",
        "\n",
        "plot(size)",
    ]


def test_cells_come_and_go_and_an_undo_brings_back_their_outputs(code):
    open_notebook(code, "cells.ipynb")
    type_after(code, "# notes", " of mine")
    cells = "[Cell, markdown]\n# Title\n[Cell 1, code]\n# notes of mine\n[Cell, raw]\nplain\n"

    run_approved(
        code, call("read_file", path="cells.ipynb"), call("write_to_file", path="cells.ipynb", content=cells)
    )

    expect(line(code, "plain")).to_be_visible()
    written = saved_cells(code, "cells.ipynb")
    assert [(each["cell_type"], *each["source"]) for each in written] == [
        ("markdown", "# Title"),
        ("code", "# notes of mine"),
        ("raw", "plain"),
    ]
    code.command("Tenon: Undo the Last Turn")
    expect(line(code, "size = 1")).to_be_visible()
    assert saved_cells(code, "cells.ipynb") == [with_source(NOTES, "# notes of mine"), SIZES]


@pytest.fixture(params=["off", "afterDelay"])
def auto_save(code, request):
    settings = {"files.autoSave": request.param, "files.autoSaveDelay": 200}
    code.server.machine_settings.write_text(json.dumps(settings))
    yield request.param
    code.server.machine_settings.write_text("{}")


@pytest.mark.parametrize("typed_in", ["# notes", "# é"], ids=["another cell", "the same cell"])
def test_an_edit_lands_among_the_typing(code, auto_save, typed_in):
    name = f"typing-{auto_save}{len(typed_in)}.ipynb"
    open_notebook(code, name)
    finish = code.ask(edit(name, "size = 1", "size = 2"))
    expect(code.box_button("Accept")).to_be_visible()
    type_after(code, typed_in, " first")
    if auto_save != "off":
        code.until(lambda: b" first" in code.disk(name))
    code.link.delay = 0.05

    # A click would take the keyboard out of the cell.
    code.chat.get_by_role("button", name="Approve", exact=True).dispatch_event("click")
    typed = " and then the quick brown fox jumps over the dog"
    code.keyboard.type(typed, delay=40)
    assert not finish()[-1].result.is_error
    code.keyboard.type(" again")
    if auto_save != "off":
        code.until(lambda: b" again" in code.disk(name) and not code.is_unsaved(name))

    wanted = notebook(NOTES, RESIZED).replace(typed_in, f"{typed_in} first{typed} again")
    uncounted = {"execution_count": None}  # VS Code clears it in a cell that the user types in.
    assert [each | uncounted for each in saved_cells(code, name)] == [
        each | uncounted for each in json.loads(wanted)["cells"]
    ]


@pytest.mark.parametrize("crossing", ["a key in it", "a new cell above it"])
def test_a_deletion_that_crosses_the_users_change_takes_nothing_of_theirs(code, crossing):
    name = f"crossed{len(crossing)}.ipynb"
    open_notebook(code, name, notebook(NOTES, cell("old", "old = 1")))
    finish = code.ask(edit(name, "[Cell 2, code]\nold = 1", ""))
    expect(code.box_button("Accept")).to_be_visible()
    type_after(code, "# notes", " of mine")
    type_after(code, "old = 1", "")
    if crossing == "a new cell above it":
        code.keyboard.press("Escape")
    code.link.delay = 1
    code.chat.get_by_role("button", name="Approve", exact=True).dispatch_event("click")
    # The approval reaches the extension after one second, and its edit comes back after two.
    code.page.wait_for_timeout(1500)
    code.keyboard.press("2" if crossing == "a key in it" else "Control+Shift+Enter")
    code.page.wait_for_timeout(1500)
    code.link.delay = 0

    result = finish()[-1].result
    sources = ["".join(each["source"]) for each in saved_cells(code, name)]
    assert result.is_error
    assert sources[1:] == (["old = 12"] if crossing == "a key in it" else ["", "old = 1"])


def test_a_notebook_on_the_screen_is_not_moved(code):
    open_notebook(code, "stays.ipynb")
    result = run_approved(code, call("move_file", path="stays.ipynb", new_path="far/gone.ipynb"))
    assert result.is_error and "close it" in result.text
    assert code.project.exists("stays.ipynb") and not code.project.exists("far")


def test_once_the_notebook_is_closed_its_file_counts_again(code):
    open_notebook(code, "closed.ipynb")
    type_after(code, "# notes", " thrown away")
    run_approved(code, edit("closed.ipynb", "size = 1", "size = 3"))
    code.close_editors()

    read = code.run(call("read_file", path="closed.ipynb"))[-1].result.text
    run_approved(code, edit("closed.ipynb", "size = 1", "size = 2"))

    assert "thrown away" not in read
    assert code.project.read("closed.ipynb") == notebook(NOTES, RESIZED)


def test_an_undo_that_is_left_unsaved_can_be_saved(code):
    open_notebook(code, "undone.ipynb", notebook(NOTES, SIZES, **OTHER_LAYOUT))
    code.open("front.txt", "")
    run_approved(code, edit("undone.ipynb", "size = 1", "size = 22222"))
    code.open_tab("undone.ipynb")
    line(code, "size = 22222").click()

    code.command("Tenon: Undo the Last Turn")

    expect(line(code, "size = 1")).to_be_visible()
    assert saved_cells(code, "undone.ipynb") == [NOTES, SIZES]
