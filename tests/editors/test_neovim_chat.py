import re
import shlex
import sys
import threading

import filelock
import pytest

from support import Reply, Think, call, done, wait_for

WAITER = """import os, time
print("first", "output", flush=True)
while not os.path.exists("go"):
    time.sleep(0.01)
"""


@pytest.fixture
def gate():
    """Holds a reply halfway."""
    event = threading.Event()
    yield event
    event.set()


def test_a_turn_is_drawn_as_it_happens_and_folded_afterwards(nvim, project, service, gate):
    project.write("waiter.py", WAITER)
    project.configure(model="claude-sonnet-4-6")  # its price is known
    command = call("execute_command", command=shlex.join([sys.executable, "waiter.py"]))
    service.script(
        Reply(
            Think("private musing"),
            "A **bold** plan.",
            call("update_todos", todos="- [x] look\n- [ ] 100%{x} run"),
            command,
        ),
        command,
        Reply(call("write_to_file", path="long.txt", content="line\n" * 4000), midway=gate.wait, chunk=500),
        done("Over.\n\nvim: set shiftwidth=7 :"),
    )
    nvim.command("set columns=160 lines=50 foldmethod=indent")
    nvim.keys(":Tenon go<CR>")
    nvim.see(":Tenon approve task")
    assert "A bold plan." in nvim.screen
    assert "1/2 done · 100%{x} run" in nvim.screen
    assert "[x] look" in nvim.screen
    assert "Thinking" in nvim.screen
    assert "private musing" not in nvim.screen
    assert nvim.api.current.buffer.name == ""

    nvim.keys("<C-w>l/approve task<CR><CR>")
    nvim.see("first output")
    nvim.keys("G")
    project.write("go", "")
    nvim.see("writing an edit")
    assert nvim.panel.count("first output") == 2
    assert "first output" not in nvim.screen
    gate.set()
    nvim.await_event("approval_asked")
    nvim.see("+line")
    nvim.keys("\\r")
    nvim.finish()
    nvim.see("Over.")
    assert re.search(r"claude-sonnet-4-6 · \d+% · \$\d", nvim.screen)
    nvim.command("doautocmd BufEnter")
    assert nvim.eval("&shiftwidth") != 7

    nvim.keys("q:Tenon<CR>")
    nvim.see("Thinking")
    assert "[x] look" in nvim.screen
    assert "private musing" not in nvim.screen
    nvim.keys("<C-w>l/Thinking<CR>zc<CR>")
    nvim.see("private musing")


def test_the_input_area_completes_and_sends(nvim, project, service):
    project.write("notes/recipe.txt", "two eggs\n")
    project.write("a.txt", "alpha\nbeta\n")
    service.script(done("A plan."), done())
    nvim.open("a.txt")
    nvim.keys(":Tenon chat<CR>/pl")
    nvim.see("Look and plan")
    nvim.keys("<Tab> read<C-j>@reci")
    nvim.see("@notes/recipe.txt")
    nvim.keys("<Tab><CR>")
    assert nvim.lines == ["/plan read", "@notes/recipe.txt"]
    nvim.keys("<CR>")
    nvim.finish()
    nvim.see("Tenon: done · plan mode")
    assert "two eggs" in service.last.news
    assert nvim.lines == [""]
    assert nvim.api.api.get_mode()["mode"] == "i"

    nvim.keys("/act<CR>/mcp<CR>")
    nvim.see("No MCP server")
    nvim.keys("<Esc><C-w>tjV:Tenon<CR>")
    nvim.see("with a.txt:2-2")
    nvim.keys("explain<CR>")
    nvim.finish()
    assert 'lines="2-2">\nbeta\n</selection>' in service.last.news


def test_a_long_reply_is_followed_only_from_its_end(nvim, service, gate):
    lines = "".join(f"row {number} of `many`\n" for number in range(6000))
    service.script(
        Reply("void words " * 9, fault="drop"),
        Reply(lines, done("The end."), midway=gate.wait, chunk=200),
        done("More."),
    )
    nvim.keys(":Tenon go<CR>ityping")
    wait_for(lambda: "row 2900 " in nvim.panel, "half of the reply")
    wait_for(lambda: nvim.panel.splitlines()[-2].replace("`", "") in nvim.screen, "its last rows")
    assert "void words" not in nvim.panel
    assert nvim.lines == ["typing"]
    nvim.keys("<Esc><C-w>j100G<C-w>k")
    nvim.see("row 96 ")
    gate.set()
    nvim.finish()
    assert "row 96 " in nvim.screen
    assert "row 5999 of `many`" in nvim.panel

    nvim.command("bwipeout tenon://task")
    nvim.run(task="go on")
    nvim.see("More.")
    wait_for(lambda: nvim.panel.count("row 5999 ") == 1, "the earlier turn")


def test_a_message_that_is_not_taken_comes_back_to_the_input(nvim, project, service):
    nvim.run(done())
    (log,) = project.home.glob("projects/*/tasks/*.jsonl")
    with filelock.FileLock(log.with_suffix(".lock")):
        nvim.keys(":Tenon chat<CR>more please<CR>")
        nvim.see("busy in another Tenon")
    assert nvim.lines == ["more please"]
    nvim.keys("<Esc>cc/nonsense<CR>")
    nvim.see("There is no command /nonsense")
    assert nvim.lines == ["/nonsense"] and len(service.requests) == 1


def test_plan_mode_holds_at_once_and_comes_back_with_its_task(nvim, project, service):
    go_on = threading.Event()
    nvim.start(Reply(call("write_to_file", path="a.txt", content="a"), before=lambda: go_on.wait(30)), done())
    wait_for(lambda: service.requests)
    nvim.command("Tenon plan on")
    (log,) = project.home.glob("projects/*/tasks/*.jsonl")
    wait_for(lambda: b'"type":"mode"' in log.read_bytes())
    go_on.set()
    assert "Plan mode refuses" in nvim.finish().text
    nvim.command("Tenon new")
    nvim.command("Tenon plan off")
    nvim.lua("require('tenon.task').open(...)", log.stem)
    nvim.see("plan mode")


def test_a_task_that_was_left_does_not_take_the_panel_back(nvim, service):
    go_on = threading.Event()
    nvim.start(
        Reply(call("execute_command", command="true"), before=lambda: go_on.wait(30)), task="the first"
    )
    wait_for(lambda: service.requests)
    nvim.run(done(), task="/new the second")
    go_on.set()
    nvim.see("another task waits")
    nvim.run(done(), task="more")
    assert "the second" in service.last.text and "the first" not in nvim.panel
