"""Neovim beside a terminal, on a server that outlives both."""

import os
import re
import signal

from support import TENON, call, done, edit, require, wait_for
from support.isolation import editor_folders
from support.neovim import PLUGIN
from support.tmux import Tmux

COMMAND = call("execute_command", command="touch ran")


def attach(nvim):
    """Gives Neovim its default options, and waits until it hears of the project's tasks."""
    nvim.lua("require('tenon.core.events').on('attached', function() vim.g.attached = true end)")
    nvim.lua("require('tenon').setup({ cmd = { ..., 'serve' } })", TENON)
    wait_for(lambda: nvim.api.vars.get("attached"), "the server")


def detach(nvim, *replies, task="from the terminal"):
    nvim.service.script(*replies)
    started = nvim.project.tenon("run", "--detach", task)
    assert started.returncode == 0, started.stderr
    return started.stdout.strip()


def open_task(nvim, title):
    nvim.choose(title)
    nvim.command("Tenon history")
    wait_for(lambda: f"> {title}" in nvim.panel, title)


def draft(nvim):
    return "\n".join(nvim.api.funcs.getbufline("tenon://input", 1, "$"))


def await_message(nvim, text):
    wait_for(lambda: text in nvim.api.command_output("messages"), text)


def test_with_default_options_a_terminal_works_on_the_buffers_and_a_turn_outlives_neovim(
    project, service, tmp_path
):
    project.write("a.txt", "one\n-\n-\n")
    command = [require("nvim"), "--clean", "-n", "--cmd", f"set rtp+={PLUGIN}", "a.txt"]
    hook = "lua require('tenon.core.events').on('attached', function() print('attached') end)"
    shell = ["sh", "-c", '"$@"; read line; "$@"; read line', "sh", *command, "-c", hook]
    with Tmux(shell, project.root, size=(130, 30), **editor_folders(tmp_path / "xdg")) as terminal:
        terminal.see("attached")
        terminal.type("Gonaïve unsaved words\x1b0v4l")
        terminal.see("VISUAL")
        service.script(edit("a.txt", "one", "1"), done())
        ran = project.tenon("run", "--yes", "shorten")
        assert ran.returncode == 0, ran.stderr
        assert '">\nnaïve\n</selection>' in service.requests[0].news
        assert "4 | naïve unsaved words" in service.requests[0].section("Code at the Cursor")
        assert terminal.screen.split()[:6] == ["1", "-", "-", "naïve", "unsaved", "words"]
        assert "Tenon" not in terminal.screen

        service.script(COMMAND, done("Ran it."))
        terminal.press("Escape")
        terminal.enter(":write | Tenon run it")
        terminal.see("Approve?")
        terminal.enter(":qa")
        terminal.see("Tenon: a task goes on.")
        terminal.press("Enter")
        terminal.see("Approve?")
        terminal.enter(":Tenon approve")
        terminal.see("Ran it.")
        assert project.exists("ran")


def test_autostart_can_be_turned_off(nvim):
    nvim.open("a.txt", "one\n")
    nvim.setup(autostart=False)
    nvim.lua("vim.schedule(function() vim.g.settled = true end)")
    wait_for(lambda: nvim.api.vars.get("settled"), "what setup() has put off")
    assert not nvim.lua("return require('tenon.server').is_running_or_starting()")


def test_a_terminals_task_opens_no_window_and_is_reviewed_and_steered_here(nvim, project, service):
    nvim.open("a.txt", "one\n-\n-\n")
    attach(nvim)
    nvim.keys("Gotyped")
    task_id = detach(nvim, edit("a.txt", "one", "1"), COMMAND, done("All done."))
    nvim.see("Tenon 1/1")
    assert (len(nvim.api.windows), nvim.api.api.get_mode()["mode"]) == (1, "i")
    assert nvim.status == "Tenon: another task waits in :Tenon history"
    nvim.keys("<Esc>")
    await_message(nvim, "a task waits for you (:Tenon history): from the terminal")
    nvim.keys(":Tenon review<CR>\\a")
    wait_for(lambda: nvim.lines == ["1", "-", "-", "typed"], "the edit")
    assert len(nvim.api.windows) == 1 and nvim.lua("return seen") == []

    open_task(nvim, "from the terminal")
    nvim.see("Approve?")
    nvim.keys(":Tenon and be brief<CR>")
    nvim.see("Queued: and be brief")
    nvim.keys("<C-w>jq")
    nvim.lua("require('tenon.server').await('tenon/tasks', {})")  # Now the server knows what is in view.
    assert project.tenon("approve", task_id).returncode == 0
    await_message(nvim, "a task is done")
    assert len(nvim.api.windows) == 1 and "and be brief" in service.last.text
    nvim.choose("no such task")
    nvim.command("Tenon history")
    assert "done, not yet seen" in nvim.api.vars["offered"][0]
    nvim.command("Tenon")
    nvim.choose("no such task")
    nvim.command("Tenon history")
    assert "not yet seen" not in nvim.api.vars["offered"][0]


def test_an_answer_from_elsewhere_loses_no_draft_and_no_reason(nvim, project, service):
    nvim.open("a.txt", "one\n")
    second_command = call("execute_command", command="touch second")
    nvim.propose(edit("a.txt", "one", "1"), COMMAND, second_command, COMMAND, done())
    nvim.keys(":Tenon edit<CR>A and mine<Esc>")
    assert project.tenon("reject").returncode == 0
    await_message(nvim, "this edit no longer waits")
    assert nvim.lines == ["1 and mine"]
    nvim.keys(":q!<CR>")
    nvim.await_event("approval_asked")
    assert "Tenon 1/1" not in nvim.screen

    nvim.keys(":Tenon reject not that file")
    assert project.tenon("approve").returncode == 0
    nvim.await_event("approval_asked")
    nvim.keys("<CR>")
    assert draft(nvim) == "not that file"
    assert nvim.status == "Tenon: approve?"

    nvim.lua("vim.ui.input = function(_, confirm) _G.confirm = confirm end")
    nvim.keys("<C-w>b\\w")
    assert project.tenon("approve").returncode == 0
    nvim.await_event("approval_asked")
    nvim.lua("confirm('nor this one')")
    wait_for(lambda: draft(nvim) == "nor this one\nnot that file", "the second reason")
    assert nvim.status == "Tenon: approve?" and project.exists("second")


def test_drafts_belong_to_their_tasks_and_the_list_puts_the_urgent_first(nvim):
    nvim.start(COMMAND, task="the first")
    nvim.await_event("approval_asked")
    nvim.keys(":Tenon chat<CR>for the first<Esc>:Tenon new<CR>")
    assert draft(nvim) == ""
    nvim.service.script(done())
    nvim.keys("ithe second<CR>for the second<Esc>")
    nvim.finish()
    assert draft(nvim) == "for the second"
    open_task(nvim, "the first")
    assert draft(nvim) == "for the first"
    listed = [row.split(" · ", 1)[1] for row in nvim.api.vars["offered"]]
    assert listed == ["waiting for you · the first", "done, shown · the second"]
    open_task(nvim, "the second")
    assert draft(nvim) == "for the second"


def test_the_end_of_a_background_command_is_told_with_the_panel_closed(nvim, project):
    project.configure(auto_approve=["command"])
    waiter = call("execute_command", command="until [ -e go ]; do sleep 0.02; done; exit 7", background=True)
    nvim.run(waiter, done())
    nvim.keys("<C-w>jq")
    assert nvim.status == "Tenon: done · 1 in the background"
    project.write("go", "")
    await_message(nvim, "Background command 1")
    assert nvim.status == "Tenon: done" and len(nvim.api.windows) == 1
    assert not nvim.api.api.get_mode()["blocking"]


def test_after_the_server_is_killed_the_panel_reads_its_task_again(nvim, project, service):
    nvim.open("a.txt", "one\n-\n-\n")
    nvim.keys("Gotyped<Esc>")
    nvim.propose(edit("a.txt", "one", "1"))
    status = project.tenon("server", "status").stdout
    os.kill(int(re.search(r"process (\d+)", status, re.IGNORECASE)[1]), signal.SIGKILL)
    nvim.see("This turn was interrupted")
    assert "Approve?" not in nvim.screen and "Tenon 1/1" not in nvim.screen
    assert "typed" in nvim.run(call("read_file", path="a.txt"), done()).text
