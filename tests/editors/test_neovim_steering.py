"""Rewinding, queued messages, plans, and tasks out of sight."""

import subprocess
import threading

from support import TENON, HttpError, Reply, call, done, edit, wait_for

SHARED_NVIM = {"auto_approve": ["read", "edit"]}


def take_input(nvim):
    """What is in the input area, which is then emptied."""

    def lines():
        return nvim.api.funcs.getbufline("tenon://input", 1, "$")

    found = wait_for(lambda: any(lines()) and lines(), "the draft")
    nvim.api.funcs.deletebufline("tenon://input", 1, "$")
    return found


def test_rewind_offers_the_turns_and_gives_the_message_back(nvim):
    nvim.open("rewound.txt", "one\n")
    nvim.run(edit("rewound.txt", "one", "two"), done(), task="first")
    nvim.run(edit("rewound.txt", "two", "three"), done(), task="second")
    nvim.choose("second", "and the files")
    nvim.command("Tenon rewind")
    nvim.see("Rewound to before turn 2")
    assert nvim.api.vars["offered"] == ["first", "second"]
    assert (take_input(nvim), nvim.lines) == (["second"], ["two"])
    assert "> second" not in nvim.panel

    nvim.command("Tenon redo")
    nvim.see("Took back the rewind")
    nvim.see("> second")
    assert nvim.lines == ["three"]

    nvim.choose("first", "alone")
    nvim.command("Tenon /rewind")
    nvim.see("Rewound to before turn 1")
    assert (take_input(nvim), nvim.lines) == (["first"], ["three"])


def test_a_rewound_plan_is_sent_again_as_a_plan(nvim):
    nvim.run(done(), task="/plan think it over")
    nvim.run(done(), task="/go")
    nvim.command("Tenon rewind 1")
    nvim.see("in plan mode again")
    [draft] = take_input(nvim)
    nvim.run(call("write_to_file", path="unasked.txt", content="x\n"), done(), task=draft)
    assert not nvim.project.exists("unasked.txt")
    nvim.command("Tenon /act")


def test_a_queued_message_is_marked_and_can_be_taken_back(nvim):
    nvim.propose(call("execute_command", command="true"), done())
    nvim.keys(":Tenon chat<CR>keep this<CR>drop this<CR>")
    nvim.see("Queued: drop this")
    assert "the approval still waits" in nvim.screen
    nvim.keys("/unqueue<CR>")
    nvim.see("Took the message back")
    assert take_input(nvim) == ["drop this"]
    assert "drop this" not in nvim.panel and "Queued: keep this" in nvim.panel
    nvim.keys("/approve<CR>")
    nvim.finish()
    assert "keep this" in nvim.service.last.text and "drop this" not in nvim.service.last.text
    assert nvim.panel.count("> keep this") == 1 and "Queued" not in nvim.panel


def test_a_selection_comes_back_with_a_message_that_is_taken_back_or_rewound(nvim):
    nvim.open("chosen.txt", "the chosen line\n")
    nvim.propose(call("execute_command", command="true"), done(), done())
    nvim.keys("V:Tenon mind this<CR>")
    nvim.see("Queued: mind this")
    nvim.command("Tenon /unqueue")
    nvim.see("send, with chosen.txt:1")
    nvim.keys(":Tenon chat<CR><CR>")
    nvim.see("Queued: mind this")
    assert "send, with" not in nvim.screen
    nvim.keys("/approve<CR>")
    nvim.finish()
    assert "the chosen line" in nvim.service.last.text

    nvim.choose("mind this", "alone")
    nvim.command("Tenon rewind")
    nvim.see("send, with chosen.txt:1")
    assert nvim.api.vars["offered"] == ["go", "(during the turn) mind this"]
    assert take_input(nvim) == ["mind this"]
    nvim.keys("<Esc>\\d")
    assert "send, with" not in nvim.screen


def test_a_switch_to_plan_during_a_turn_offers_to_go_ahead(nvim):
    nvim.propose(call("execute_command", command="true"), done("Step one."))
    nvim.command("Tenon /plan")
    wait_for(lambda: "plan mode" in nvim.status, "plan mode")
    nvim.command("Tenon reject")
    nvim.see("The plan is ready")
    nvim.command("Tenon /act")


def test_a_reply_is_copied_as_the_model_wrote_it(nvim):
    table = "| a | b |\n|---|---|\n| 1 | 2 |"
    nvim.run(done(table))
    nvim.run(done("The **last** one."))
    nvim.command("Tenon copy")
    nvim.keys('<C-w>l4G"xgy')
    assert (nvim.eval("@0"), nvim.eval("@x")) == ("The **last** one.\n", table + "\n")


def test_a_notice_shows_at_once_and_does_not_split_a_reply(nvim):
    go_on = threading.Event()
    reply = "First words, " + "and more, " * 6 + "to the end."
    nvim.start(Reply(reply, chunk=4, midway=go_on.wait))
    try:
        nvim.see("First words")
        nvim.keys(":Tenon not now<CR>")
        nvim.see("Queued: not now")
        nvim.keys(":Tenon /unqueue<CR>")
        nvim.see("Took the message back")
    finally:
        go_on.set()
    nvim.finish()
    assert take_input(nvim) == ["not now"]
    assert f"{reply}\n\nTook the message back" in nvim.panel and nvim.panel.count("Took") == 1
    nvim.command("Tenon copy")
    assert nvim.eval("@0") == reply + "\n"


def test_a_task_is_found_renamed_and_deleted(nvim):
    nvim.run(done("A quokka did it."), task="find the culprit")
    nvim.choose("culprit")
    nvim.command("Tenon /search quokka")
    [row] = wait_for(lambda: nvim.api.vars.get("offered"), "the list")
    assert "A quokka did it." in row

    nvim.lua("_G.input = vim.ui.input; vim.ui.input = function(_, answer) answer('100% solved') end")
    nvim.choose("culprit")
    nvim.command("Tenon history rename")
    nvim.lua("vim.ui.input = input")
    nvim.see("100% solved")

    nvim.choose("solved", "Delete it")
    nvim.command("Tenon history delete")
    nvim.see("Say what to do")
    nvim.see('Deleted "100% solved"')
    nvim.command("Tenon /search quokka")
    nvim.see("no task has those words")


def test_a_finished_plan_offers_to_go_ahead(nvim):
    nvim.run(done("Step one."), task="plan the work")
    nvim.see("The plan is ready")
    nvim.service.script(call("write_to_file", path="planned.txt", content="x\n"), done())
    nvim.keys("<C-w>lj<CR>")
    nvim.finish()
    assert nvim.project.exists("planned.txt")
    assert nvim.status == "Tenon: done" and "The plan is ready" not in nvim.panel


def test_a_task_that_fails_out_of_sight_gives_a_sign(nvim):
    go_on = threading.Event()
    nvim.start(lambda _: go_on.wait(60) and HttpError(400), task="doomed")
    wait_for(lambda: nvim.service.requests and "doomed" in nvim.service.last.text)
    nvim.command("Tenon new")
    nvim.start(Reply("Going on. " * 9, fault="stall"), task="busy")
    nvim.see("Going on.")
    go_on.set()
    nvim.see("another task failed")
    nvim.choose("doomed")
    nvim.command("Tenon history")
    nvim.see("refused the request")
    assert {row.split(" · ", 1)[1] for row in nvim.api.vars["offered"][:2]} == {
        "failed, not yet seen · doomed",
        "running, shown · busy",
    }
    assert nvim.status == "Tenon: failed"
    nvim.choose("busy")
    nvim.command("Tenon history")
    nvim.see("Going on.")


def test_a_turn_made_elsewhere_is_drawn_without_moving_the_user(nvim):
    nvim.run(done("".join(f"row {number}\n" for number in range(200))))
    nvim.keys(":Tenon chat<CR>half a thou<Esc><C-w>k50Gzt<C-w>jA")
    nvim.see("row 60")
    screen = nvim.screen.splitlines()[1:-1]
    nvim.service.script(done("Said elsewhere."))
    elsewhere = nvim.api.funcs.environ()
    command = [TENON, "run", "--resume", nvim.lua("return require('tenon.task').id"), "more"]
    subprocess.run(command, cwd=nvim.project.root, env=elsewhere, stdin=subprocess.DEVNULL, check=True)
    wait_for(lambda: "Said elsewhere." in nvim.panel, "the other turn")
    assert nvim.screen.splitlines()[1:40] == screen[:39]
    nvim.keys("ght")
    assert take_input(nvim) == ["half a thought"]
