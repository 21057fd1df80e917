"""A task in a worktree, the review of a result, and its commit."""

import pytest

from support import call, done, edit, wait_for

SHARED_NVIM = {"auto_approve": ["read", "edit"]}
WORDS = ["one", "two", "three", "four", "five", "six", "seven"]
TEXT = "".join(f"{word}\n" for word in WORDS)


@pytest.fixture(autouse=True)
def first_commit(nvim):
    nvim.project.git("config", "user.name", "Test")
    nvim.project.git("config", "user.email", "test@example.com")
    nvim.project.git("commit", "--allow-empty", "-m", "Begin")


def picture(nvim):
    """The window, with headings cut to their numbers."""
    return [row.split("  ")[0] for row in nvim.rows]


def buffers_outside(nvim):
    names = nvim.eval("map(getbufinfo(), 'v:val.name')")
    return [name for name in names if name.startswith(str(nvim.project.home))]


def test_a_worktree_is_reviewed_in_its_own_files_which_give_way_after_the_merge(nvim):
    nvim.open("side.txt", TEXT)
    nvim.keys("Ozero<Esc>:Tenon worktree<CR>")
    nvim.see("The next message starts a task in a worktree.")
    assert nvim.status == "Tenon: new worktree"
    nvim.run(edit("side.txt", "two", "2"), edit("side.txt", "six", "6"), done(), task="use digits")
    nvim.see("Tenon: done · unmerged")
    assert nvim.lines == ["zero", *WORDS]

    nvim.keys(":Tenon review<CR>")
    assert nvim.rows[0] == "Worktree side.txt · use digits"
    nvim.keys("]h\\r")
    wait_for(lambda: "six" in nvim.lines, "the revert")
    nvim.keys("Gotyped in the worktree<Esc>")
    nvim.run(edit("side.txt", "four", "4"), done("See side.txt:5."))
    nvim.keys("<C-w>l?side.txt:5<CR>gf")
    assert nvim.rows[0] == "Worktree side.txt · use digits"
    assert nvim.api.current.line == "4"
    nvim.keys(":Tenon merge<CR>")
    wait_for(lambda: not buffers_outside(nvim), "the worktree's buffers to go")
    assert nvim.eval("expand('%')") == "side.txt"
    assert nvim.eval("&winbar") == ""
    assert nvim.lines == ["zero", "one", "2", "three", "4", *WORDS[4:], "typed in the worktree"]
    assert nvim.disk("side.txt") == TEXT.encode()
    nvim.command("Tenon merge")
    nvim.see("has nothing to merge.")
    assert "never saved" not in nvim.panel

    nvim.keys(":Tenon new<CR>")
    nvim.run(edit("side.txt", "one", "1"), done())
    assert nvim.lines[1] == "1", "The switch counts for one task."
    nvim.run(done(), task="worktree for this one")
    assert nvim.status == "Tenon: done · worktree"


def test_a_conflict_is_shown_and_handed_to_the_task_and_a_discard_asks(nvim):
    nvim.open("both.txt", TEXT)
    nvim.run(edit("both.txt", "two", "theirs"), done(), task="--worktree change two")
    nvim.keys("2Gccmine<Esc>:Tenon merge<CR>")
    nvim.see("In conflict with your lines: both.txt")
    assert nvim.status == "Tenon: done · in conflict"
    nvim.choose("no such task")
    nvim.command("Tenon history")
    assert "in conflict, shown · change two" in nvim.api.vars["offered"][0]

    nvim.start(
        call("read_file", path="both.txt"),
        call("write_to_file", path="both.txt", content="both\n"),
        done(),
        task="merge resolve",
    )
    nvim.finish()
    nvim.see("Tenon: done · unmerged")
    nvim.command("Tenon diff")
    nvim.see("Worktree both.txt")
    nvim.keys("<C-w>p")
    nvim.choose("Keep")
    nvim.command("Tenon discard")
    assert nvim.lines == ["both"]
    nvim.choose("Discard")
    nvim.command("Tenon discard")
    wait_for(lambda: not buffers_outside(nvim), "the worktree's buffers to go")
    assert nvim.eval("getqflist()") == []
    assert nvim.lines == ["one", "mine", *WORDS[2:]]


def test_a_result_is_kept_reverted_and_commented_on_while_the_user_types(nvim):
    nvim.project.write("later.txt", TEXT)
    nvim.open("first.txt", TEXT)
    edits = [edit("first.txt", "two", "2"), edit("first.txt", "six", "6"), edit("later.txt", "one", "1")]
    nvim.run(*edits, done())
    nvim.see("Next: :Tenon review, :Tenon commit")
    nvim.keys(":Tenon review<CR>ggO\\a ]h<Esc>]h")
    assert picture(nvim) == [
        *("\\a ]h", "one", "Tenon 1/3", "\\f keep file", "two", "2", "three", "four", "five"),
        *("Tenon 2/3", "six", "6", "seven"),
    ]
    nvim.keys("\\a\\r")
    assert nvim.eval("expand('%')") == "later.txt"
    nvim.keys("[h")
    assert nvim.api.funcs.getbufline("first.txt", 1, "$") == ["\\a ]h", "one", "2", *WORDS[2:]]

    nvim.service.script(done())
    nvim.keys("\\wwhy a digit?<CR>")
    nvim.finish()
    assert "why a digit?" in nvim.service.last.text
    wait_for(lambda: "Sent to the task" not in nvim.screen, "the comment to be dealt with")
    nvim.keys(":<Esc>\\A")
    assert nvim.rows == ["1", *WORDS[1:]]


def test_a_key_meant_for_the_result_does_not_answer_an_approval_that_has_just_come(nvim):
    nvim.open("guard.txt", TEXT)
    nvim.run(edit("guard.txt", "two", "2"), done())
    nvim.keys(":Tenon review<CR>")
    nvim.propose(call("execute_command", command="touch ran"), done())
    nvim.reading_time(60_000)
    nvim.keys(":Tenon approve<CR>")
    nvim.see("this one has only just come.")
    nvim.reading_time(0)
    nvim.keys(":Tenon approve<CR>")
    nvim.finish()
    assert nvim.project.exists("ran")
    # The approval was no verdict on the result, which gains the new file.
    wait_for(lambda: "Tenon 1/2" in picture(nvim), "the first hunk, still undecided")
    nvim.keys("\\q")
    assert nvim.rows == nvim.lines


def test_a_commit_waits_for_its_message_to_be_written_and_closed(nvim):
    nvim.open("lines.txt", TEXT)
    nvim.project.git("add", "lines.txt")
    nvim.project.git("commit", "-m", "Add lines")
    nvim.keys("Gomine<Esc>:write<CR>")
    nvim.run(edit("lines.txt", "two", "2"), done())
    nvim.service.script(*["Use a digit"] * 3)
    nvim.command("Tenon commit")
    wait_for(lambda: nvim.lines == ["Use a digit"], "the draft")
    nvim.keys(":q!<CR>")
    nvim.see("nothing was committed")

    nvim.command("Tenon commit")
    wait_for(lambda: nvim.lines == ["Use a digit"], "the draft")
    hook = nvim.project.write(".git/hooks/pre-commit", "#!/bin/sh\necho not today; exit 1\n")
    hook.chmod(0o755)
    nvim.keys("<Cmd>wall<CR>A for two<Esc>:wq<CR>")
    nvim.see("not today")
    hook.unlink()
    nvim.keys(":Tenon commit<CR>")
    wait_for(lambda: nvim.eval("&modified"), "the report")
    nvim.keys("ZZ")
    wait_for(lambda: nvim.project.git("log", "-2", "--format=%s") == "Use a digit for two\nAdd lines\n")
    assert nvim.project.git("show", "HEAD:lines.txt") == TEXT.replace("two", "2")
