"""Two real Neovims with one file, and a terminal beside them."""

import os
import signal

import pytest

from support.neovim import Neovim
from support.replies import done, edit
from support.waiting import wait_for

LINES = "".join(f"line {number}\n" for number in range(9))


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot stop a process with a signal.")
def test_two_neovims_share_edits_and_one_may_freeze_or_quit(project, service, nvim):
    def run(*replies, detach=False):
        service.script(*replies)
        return project.tenon("run", "--yes", *(["--detach"] if detach else []), "Go.")

    project.write("a.txt", LINES)
    project.write("b.txt", LINES)
    second = Neovim(project, service)
    try:
        for editor in (nvim, second):
            editor.open("a.txt")
            editor.start(done())
            editor.await_event("turn_ended")
            editor.command("wincmd t | stopinsert")

        run(edit("a.txt", "line 1", "ONE"), done())
        for editor in (nvim, second):
            assert editor.lines[1] == "ONE"
        for editor in (nvim, second):
            editor.command("silent checktime | silent write")
            assert "ONE" in project.read("a.txt")

        nvim.api.current.buffer.append("first")
        second.api.current.buffer.append("second")
        run(edit("a.txt", "line 3", "THREE"), done())
        for editor in (nvim, second):
            assert f"process {editor.eval('getpid()')}" in service.last.text
    finally:
        second.quit()

    process_id = nvim.eval("getpid()")
    os.kill(process_id, signal.SIGSTOP)
    try:
        assert run(edit("b.txt", "line 1", "ONE"), done()).returncode == 0
        task = run(edit("a.txt", "line 3", "THREE"), done(), detach=True).stdout.strip()
        wait_for(lambda: "Waiting for Neovim" in project.tenon("show", task).stdout)
    finally:
        os.kill(process_id, signal.SIGCONT)
    assert project.tenon("wait", task).returncode == 0
    assert nvim.lines[3] == "THREE" and nvim.lines[-1] == "first"

    nvim.command("bdelete!")
    nvim.see("never saved")
    assert project.tenon("redo", task).returncode == 0
    assert project.read("a.txt") == LINES.replace("line 1", "ONE").replace("line 3", "THREE")
