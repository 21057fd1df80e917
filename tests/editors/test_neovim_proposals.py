"""A reply's edits as one change, changing them first, and a task's whole diff."""

import pytest

from support import block, call, done, edit, wait_for

SHARED_NVIM = {}
TEXT = "one\ntwo\nthree\nfour\nfive\n"


def two_hunks(name):
    return call("replace_in_file", path=name, diff=block("one", "1") + block("five", "5"))


def is_waiting(nvim):
    return nvim.lua("return require('tenon.review').is_waiting()")


def open_draft(nvim, keys=":Tenon edit<CR>"):
    nvim.keys(keys)
    wait_for(lambda: nvim.eval("&buftype") == "acwrite", "the proposal")


def test_a_replys_edits_are_one_review_by_hunk_by_file_and_for_all(nvim):
    names = [f"joint{number}.txt" for number in range(4)]
    for name in names:
        nvim.project.write(name, TEXT)
    nvim.propose([two_hunks(name) for name in names], done())
    assert nvim.panel.count("• ") == 4
    nvim.keys(":Tenon review<CR>")
    assert "\\f accept file  \\F reject file  \\R reject all" in nvim.rows
    nvim.keys("\\a\\r\\F\\f\\A")
    nvim.finish()
    whole = TEXT.replace("one", "1").replace("five", "5")
    assert [nvim.project.read(name) for name in names] == [TEXT.replace("one", "1"), TEXT, whole, whole]
    verdicts = [(row[0], row.split()[2]) for row in nvim.panel.splitlines() if row.startswith(tuple("✓✗•"))]
    assert verdicts == list(zip("✓✗✓✓", names, strict=True))


def test_proposed_lines_have_syntax_colours_in_the_file_and_in_the_panel(nvim):
    nvim.open("shown.py", 'def f():\n    """\n    old\n    """\n    pass\n')
    nvim.project.write("hidden.py", "pass\n")
    inside = call(
        "replace_in_file", path="shown.py", diff=block("    old", "if") + block("    pass", "    return")
    )
    nvim.propose([inside, edit("hidden.py", "pass", "import os")])
    assert nvim.colours("return") == ["pythonStatement"]
    assert nvim.colours("if") == ["pythonString"]
    assert nvim.colours("import") == ["pythonInclude"]
    assert "+++ b/hidden.py" in nvim.panel and "+++ b/shown.py" not in nvim.panel


@pytest.mark.parametrize("accept", ["\\a", ":Tenon approve<CR>"])
def test_a_proposal_is_changed_and_accepted(nvim, accept):
    name = f"changed{len(accept)}.txt"
    nvim.open(name, TEXT.replace("\n", "\r\n").encode())
    nvim.propose(two_hunks(name), done())
    open_draft(nvim)
    assert nvim.lines == ["1", "two", "three", "four", "5"]
    nvim.keys(f"ggAst<Esc>{accept}")
    told = nvim.finish().text
    assert nvim.disk(name) == b"1st\r\ntwo\r\nthree\r\nfour\r\n5\r\n"
    assert "The user changed your edit" in told and "+1st" in told
    assert nvim.eval("[tabpagenr('$'), bufname()]") == [1, name]


def test_writing_a_changed_proposal_answers_nothing_and_its_hunks_are_reviewed(nvim):
    nvim.open("own.txt", TEXT)
    nvim.project.write("plain.txt", TEXT)
    nvim.propose([two_hunks("own.txt"), two_hunks("plain.txt")], done())
    open_draft(nvim, ":Tenon review<CR>\\e")
    nvim.keys("Adropped<Esc>:q!<CR>")
    wait_for(lambda: nvim.eval("tabpagenr('$')") == 1, "the file")
    open_draft(nvim, "\\e")
    nvim.keys("3Gcc3<Esc>gT\\A")
    assert is_waiting(nvim)
    nvim.keys("gt:wq<CR>")
    nvim.see("Tenon 2/5 with your changes")
    assert nvim.project.read("own.txt") == TEXT and "dropped" not in nvim.screen
    nvim.keys("\\r\\a\\a\\F")
    nvim.finish()
    assert nvim.project.read("own.txt") == "one\ntwo\n3\nfour\n5\n"
    assert nvim.project.read("plain.txt") == TEXT


def test_a_version_that_changes_nothing_is_refused_and_stays_open(nvim):
    nvim.open("same.txt", TEXT)
    nvim.propose(edit("same.txt", "one", "1"), done())
    open_draft(nvim)
    nvim.keys("ccone<Esc>\\a")
    assert "would leave same.txt as it is" in nvim.api.command_output("messages")
    assert nvim.eval("[&buftype, &modified]") == ["acwrite", 1]
    nvim.keys("\\r")
    assert nvim.finish().is_error
    assert nvim.eval("[tabpagenr('$'), bufname()]") == [1, "same.txt"]


def test_the_panel_shows_the_users_version_of_a_proposal(nvim):
    nvim.propose(call("write_to_file", path="mine.txt", content="the model's\n"), done())
    assert "+the model's" in nvim.panel
    open_draft(nvim)
    nvim.keys("ccmy own<Esc>:wq<CR>")
    wait_for(lambda: "+my own" in nvim.panel, "the user's version")
    assert "the model's" not in nvim.panel
    nvim.command("Tenon approve")
    nvim.finish()
    assert nvim.project.read("mine.txt") == "my own\n"


def test_a_changed_proposal_outlives_a_cancel(nvim):
    nvim.propose(call("write_to_file", path="late.txt", content="new\n"))
    open_draft(nvim)
    nvim.keys("A and mine<Esc>:Tenon cancel<CR>")
    nvim.await_event("turn_ended")
    nvim.keys("\\a")
    assert nvim.lines == ["new and mine"] and not nvim.project.exists("late.txt")
    assert "no longer waits" in nvim.api.command_output("messages")
    nvim.keys(":q!<CR>")


def test_an_edit_of_a_task_out_of_sight_is_not_approved_unseen(nvim):
    nvim.project.write("unseen.txt", TEXT)
    nvim.start(edit("unseen.txt", "one", "1"), done())
    nvim.command("Tenon new")
    nvim.see("another task waits")
    nvim.keys(":Tenon approve<CR><C-w>l\\a")
    assert is_waiting(nvim)
    nvim.keys(":Tenon review<CR>\\a")
    nvim.finish()
    assert nvim.project.read("unseen.txt").startswith("1\n")


def test_a_key_pressed_twice_does_not_answer_another_task(nvim):
    nvim.open("shared.txt", TEXT)
    nvim.propose(edit("shared.txt", "one", "1"))
    nvim.command("Tenon new")
    nvim.propose(edit("shared.txt", "five", "5"), done(), done())
    nvim.keys(":Tenon review<CR>\\A")
    nvim.reading_time(60_000)
    nvim.keys("\\A")
    nvim.reading_time(0)
    nvim.finish()
    assert is_waiting(nvim)
    nvim.keys("\\R")
    nvim.finish()


def test_the_diff_shows_each_files_old_text_beside_its_new(nvim):
    nvim.open("left.txt", "old left\n")
    nvim.project.write("right.txt", "old right\n")
    nvim.propose([edit(f"{side}.txt", f"old {side}", f"new {side}") for side in ("left", "right")], done())
    nvim.command("Tenon approve")
    nvim.finish()

    def is_compared(side):
        return any(
            f"old {side}" in row.partition(f"new {side}")[0] and "new" in row
            for row in nvim.screen.splitlines()
        )

    nvim.keys(":Tenon diff<CR>")
    wait_for(lambda: is_compared("left"), "the first file")
    nvim.keys("j<CR>")
    wait_for(lambda: is_compared("right"), "the second file")
    assert nvim.eval("&diff")
    nvim.keys(":q<CR>")
    wait_for(lambda: nvim.eval("tabpagenr('$')") == 1, "the tab page to close")
    assert not nvim.eval("&diff")


def test_on_a_small_screen_the_panel_makes_room_for_a_review(nvim):
    nvim.command("set columns=80 lines=24")
    nvim.open("small.txt", TEXT)
    diff = block("one", "1") + block("three", "3") + block("five", "5")
    nvim.service.script(
        call("replace_in_file", path="small.txt", diff=diff), call("execute_command", command="true")
    )
    nvim.keys(":Tenon chat<CR>go<CR>")
    nvim.await_event("approval_asked")
    nvim.keys("<Esc>:Tenon review<CR>")
    assert all(f"Tenon {number}/3" in nvim.screen for number in (1, 2, 3))
    assert len(nvim.api.windows) == 2 and nvim.eval("winheight(0)") >= 18
    nvim.keys("\\A")
    nvim.see("Approve? Run")
    assert ":Tenon reject [reason]" in nvim.screen
