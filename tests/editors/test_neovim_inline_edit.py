"""Changing a selection in place, through Neovim's keyboard."""

import threading

import pytest

from support import HttpError, Reply, done, edit, wait_for

SHARED_NVIM = {}
CODE = "def f(x):\n    return x+1\n\n\n\nend = 0\n"
KEYS = "\\a accept  \\r reject  \\e refine"


@pytest.fixture(autouse=True)
def key(nvim):
    nvim.command("noremap <F2> <Plug>(tenon-inline-edit)")


def test_a_selection_streams_in_beside_typing_and_is_one_unsaved_undo_step(nvim):
    nvim.open("streamed.py", CODE)
    go_on = threading.Event()
    nvim.service.script(
        Reply("    y = x + 2\n" + "    y += 0\n" * 3 + "    return y\n", chunk=4, midway=go_on.wait)
    )
    try:
        nvim.keys("jV<F2>Add two.<CR>")
        nvim.see("y = x + 2")
        assert "Tenon is writing: Add two.  \\r stop" in nvim.screen
        nvim.keys("ggO# typed<Esc>")
    finally:
        go_on.set()
    nvim.see(KEYS)
    typed = ["# typed", *CODE.splitlines()]
    assert nvim.lines == typed
    nvim.keys("\\a")
    assert nvim.lines == [*typed[:2], "    y = x + 2", *["    y += 0"] * 3, "    return y", *typed[3:]]
    nvim.keys("u")
    assert nvim.lines == typed
    assert "Add two" not in nvim.screen and nvim.eval("winnr('$')") == 1 and nvim.panel == ""


def test_a_part_of_a_line_is_refined_and_accepting_saves_nothing(nvim):
    nvim.open("refined.py", "a = ['é', '面']  # stays\r\n")
    nvim.service.script("'first'", "'second'")
    nvim.keys("f面hvf'<F2>Change it.<CR>")
    nvim.see(KEYS)
    nvim.keys("\\eOnce more.<CR>")
    nvim.see("Tenon: Once more.")
    nvim.keys("\\a")
    assert nvim.lines == ["a = ['é', 'second']  # stays"]
    assert nvim.disk("refined.py") == "a = ['é', '面']  # stays\r\n".encode()


@pytest.mark.parametrize(
    ("before", "keys", "after"),
    [("", "", ["new()"]), ("x = \n", "$", ["x = new()"]), ("x = + 1\n", "f+", ["x = new()+ 1"])],
)
def test_without_a_selection_it_writes_at_the_cursor(nvim, before, keys, after):
    nvim.open("written.py", before)
    nvim.service.script("new()")
    nvim.keys(keys + "<F2>Call it.<CR>")
    nvim.see(KEYS)
    nvim.keys("\\a")
    assert nvim.lines == after


@pytest.mark.parametrize("command", ["enew", "edit not_yet_saved.py"])
def test_it_writes_into_an_empty_buffer(nvim, command):
    nvim.command(command)
    nvim.service.script("new()")
    nvim.keys("<F2>Call it.<CR>")
    nvim.see(KEYS)
    nvim.keys("\\a")
    assert nvim.lines == ["new()"]
    assert "not applied" not in nvim.screen


@pytest.mark.parametrize("line", [100, 200])
def test_new_lines_below_the_windows_edge_are_scrolled_into_view(nvim, line):
    nvim.open("long.py", "pass\n" * 200)
    nvim.service.script("".join(f"step({number})\n" for number in range(9)))
    nvim.keys(f"{line}GzbV<F2>Take steps.<CR>")
    nvim.see(KEYS)
    assert "step(8)" in nvim.screen


def test_a_failed_edit_is_tried_again_and_a_rejected_one_leaves_nothing(nvim):
    nvim.open("failed.py", CODE)
    nvim.service.script(HttpError(401), "end = 1")
    nvim.keys(":$Tenon inline-edit Count on.<CR>")
    nvim.see("\\e try again")
    assert ":Tenon setup key" in nvim.screen
    nvim.keys("\\e<CR>")
    nvim.see("end = 1")
    nvim.keys("\\r")
    assert nvim.rows == CODE.splitlines() and not nvim.eval("&modified")


def test_typing_in_the_same_line_wins(nvim):
    nvim.open("touched.py", CODE)
    nvim.service.script("end = 1")
    nvim.keys(":$Tenon inline-edit Count on.<CR>")
    nvim.see(KEYS)
    nvim.keys("A9<Esc>\\a")
    assert nvim.lines[-1] == "end = 09" and KEYS in nvim.screen
    nvim.keys(":Tenon inline-edit reject<CR>")
    assert KEYS not in nvim.screen


def test_a_refused_instruction_is_offered_again(nvim):
    nvim.open(".env", "TOKEN=1\n")
    nvim.lua("_G.notify = vim.notify; vim.notify = function(message) vim.g.told = message end")
    nvim.keys("V<F2>Sort these.<CR>")
    wait_for(lambda: ".env" in nvim.api.vars.get("told", ""), "the refusal")
    nvim.lua("vim.notify = notify")
    nvim.keys("V<F2>")
    assert nvim.api.funcs.getcmdline() == "Sort these." and nvim.eval("winnr('$')") == 1


def test_the_keys_go_to_the_nearer_of_an_inline_edit_and_a_proposal(nvim):
    nvim.open("both.py", CODE)
    nvim.propose(edit("both.py", "def f(x):", "def g(x):"))
    nvim.service.script("end = 1", done())
    nvim.keys(":$Tenon inline-edit Count on.<CR>")
    nvim.see(KEYS)
    nvim.keys("gg\\r")
    wait_for(lambda: "def g" not in nvim.screen, "the rejection")
    nvim.keys("\\a")
    assert (nvim.lines[0], nvim.lines[-1]) == ("def f(x):", "end = 1")
