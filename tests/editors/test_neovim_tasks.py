import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

from support import TENON, HttpError, Reply, call, done, edit, require, wait_for
from support.isolation import editor_folders

ROOT = Path(__file__).parents[2]
PROMPT = "请阅读当前目录下的 rfc.md，并完成其中的各项任务"
CHECK = [sys.executable, "-B", "-m", "unittest", "-q"]
TEST = """import unittest
from greet import greet

class Greeting(unittest.TestCase):
    def test_greets(self):
        self.assertEqual(greet("世界"), "你好，世界")
"""


def test_the_main_job(nvim, project, service, tool_format):
    project.write("rfc.md", "# 任务\n\n让 greet 用中文问好。\n")
    project.write("greet.py", 'def greet(name):\n    return "Hello " + name\n')
    project.write("test_greet.py", TEST)
    project.write("NOTES", "no filetype\n")
    assert subprocess.run(CHECK, cwd=project.root, capture_output=True).returncode == 1
    service.script(
        call("read_file", path="rfc.md"),
        call("search_files", path=".", regex="not saved"),
        edit("greet.py", '    return "Hello " + name', '    return "你好，" + name'),
        call("execute_command", command=shlex.join(CHECK)),
        done("已完成。"),
    )
    nvim.open("NOTES")
    nvim.open("greet.py")
    nvim.keys(f"O# not saved<Esc>:Tenon {PROMPT}<CR>")

    nvim.await_event("approval_asked")
    nvim.see('return "你好，" + name')
    nvim.keys(":Tenon approve<CR>")
    nvim.await_event("approval_asked")
    assert "Hello" in project.read("greet.py")
    assert "saves greet.py first" in nvim.panel
    nvim.keys(":Tenon approve save<CR>")
    nvim.finish()

    first, read, searched, edited, ran = service.requests
    assert first.native == (tool_format == "native")
    assert f"<task>\n{PROMPT}\n</task>" in first.news
    assert first.section("Neovim Visible Files") == ["greet.py"]
    assert first.section("Neovim Open Tabs") == ["NOTES", "greet.py"]
    assert "用中文问好" in read.result.text
    assert "# not saved" in searched.result.text
    assert not edited.result.is_error
    assert "OK" in ran.result.text
    assert "tenon://" not in ran.text
    assert project.read("greet.py") == '# not saved\ndef greet(name):\n    return "你好，" + name\n'
    assert subprocess.run(CHECK, cwd=project.root, capture_output=True).returncode == 0
    assert "已完成。" in nvim.panel
    assert nvim.lua("return vim.tbl_count(vim.lsp.get_clients()[1].attached_buffers)") == 2


def test_an_approval_leaves_the_typist_alone_and_a_rejection_gives_its_reason(nvim, project, service):
    project.write("a.txt", "one\ntwo\nthree\n")
    service.script(edit("a.txt", "one", "1"), done())
    nvim.open("a.txt")
    nvim.keys(":2Tenon shorten<CR>:only<CR>GA an")
    nvim.await_event("approval_asked")
    nvim.keys("d more")
    assert nvim.api.api.get_mode()["mode"] == "i"
    assert nvim.lines == ["one", "two", "three and more"]
    nvim.see(":Tenon reject [reason]")
    nvim.keys("<Esc>:Tenon reject keep the words<CR>")
    nvim.finish()
    assert 'lines="2-2">\ntwo\n</selection>' in service.requests[0].news
    assert "keep the words" in service.last.result.text
    assert nvim.lines[0] == "one"


def test_a_question_a_follow_up_and_a_new_task(nvim, service):
    question = call("ask_followup_question", question="Which colour?", options=["teal", "mauve"])
    service.script(question, done(), done(), done())
    nvim.command("Tenon paint it")
    nvim.see("2. mauve")
    nvim.run(task="2")
    assert "mauve" in service.last.result.text
    nvim.run(task="undo the rename in a.py")
    assert "paint it" in service.last.text
    assert "undo the rename in a.py" in service.last.news
    nvim.command("Tenon model other-model")
    nvim.command("Tenon new")
    assert "paint it" not in nvim.panel
    nvim.run(task="reject empty names")
    assert "paint it" not in service.last.text
    assert "reject empty names" in service.last.news
    assert service.last.body["model"] == "other-model"
    assert nvim.api.funcs.getcompletion("Tenon m", "cmdline") == ["mcp", "merge", "model"]
    assert nvim.api.funcs.getcompletion("Tenon undo ", "cmdline") == ["all", "doubtful", "skip", "preview"]
    assert "other-model" in nvim.api.funcs.getcompletion("Tenon model ", "cmdline")


def test_cancel_undo_and_redo(nvim, project, service):
    project.configure(auto_approve=["read", "edit"])
    project.write("a.txt", "one\n")
    service.script(edit("a.txt", "one", "1"), Reply("Half of a long thought. " * 9, fault="stall"))
    nvim.command("nmap <F2> <Cmd>Tenon cancel<CR>")
    nvim.command("let g:seen = [] | autocmd User TenonTurn* call add(g:seen, expand('<amatch>'))")
    nvim.open("a.txt")
    nvim.keys(":Tenon shorten<CR>")
    nvim.see("Half of a long thought")
    nvim.keys("<F2>")
    nvim.see("Tenon: cancelled")
    assert nvim.api.vars["seen"] == ["TenonTurnStarted", "TenonTurnEnded"]
    assert nvim.lines == ["1"]
    nvim.keys(":Tenon undo<CR>")
    nvim.see("Undid")
    assert nvim.lines == ["one"]
    assert project.read("a.txt") == "one\n"
    nvim.keys(":Tenon redo<CR>")
    wait_for(lambda: nvim.lines == ["1"], "the redo")


def test_a_task_from_the_terminal_goes_on_after_a_crash_and_a_restart(nvim, project, service):
    go_on = threading.Event()
    there = Reply(done("From the terminal."), before=lambda: go_on.wait(60))
    service.script(there, call("execute_command", command="echo hi"), done("Back."), done())
    nvim.setup(cmd=["sh", "-c", 'echo $$ > "$1"; exec "$0" serve', TENON, str(project.home / "pid")])
    with subprocess.Popen([TENON, "run", "first words"], cwd=project.root, stdin=subprocess.DEVNULL):
        try:
            wait_for(lambda: service.requests, "the terminal's request")
            reopen_newest(nvim)
            nvim.see("is running in another Tenon")  # It began before there was a server to join.
            assert nvim.status == "Tenon: running elsewhere"
        finally:
            go_on.set()
    nvim.see("From the terminal.")
    assert "another Tenon" not in nvim.panel
    nvim.keys(":Tenon second words<CR>")
    nvim.await_event("approval_asked")
    os.kill(int((project.home / "pid").read_text()), signal.SIGKILL)
    nvim.see("The server stopped (signal 9)")
    assert "Approve?" not in nvim.panel and nvim.panel.count("The server stopped") == 1
    nvim.command("Tenon")  # Only the relay was killed, so the turn still waits.
    nvim.see("Approve?")
    nvim.command("Tenon cancel")
    nvim.await_event("turn_ended")
    nvim.run(task="third words")

    nvim.quit()
    nvim.launch()
    reopen_newest(nvim)
    nvim.see("Back.")
    nvim.run(task="fourth words")
    for ordinal in ("first", "second", "third", "fourth"):
        assert f"{ordinal} words" in service.last.text
        assert nvim.panel.count(f"> {ordinal} words") == 1


def reopen_newest(nvim):
    nvim.lua("vim.ui.select = function(items, _, choose) choose(items[1]) end")
    nvim.keys(":Tenon history<CR>")


def test_the_installed_plugin_has_its_help_and_takes_no_key(project):
    path = os.pathsep.join([str(Path(TENON).parent), os.environ["PATH"]])
    env = project.env | editor_folders(project.home) | {"PATH": path}
    nvim = require("nvim")
    assert project.tenon("install", "nvim", env=env).returncode == 0
    # Neovim quits at once, so a shared server would come up only after the test. This prevents one.
    (project.home / "server.key").mkdir()

    def say(*options):
        report = "lua io.write(vim.fn.execute('map | map!'), vim.fn.execute('command'), vim.fn.expand('%:t'))"
        command = [nvim, "--headless", *options, "-c", report, "-c", "qall"]
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        assert done.stderr == ""
        return done.stdout

    def keys(said):
        return {line[3:].split()[0] for line in said.splitlines() if re.match(r"[nxiovsc!] ", line)}

    loaded = say("-c", "help tenon-options")
    assert "Give Tenon a task" in loaded
    assert loaded.endswith("tenon.txt")
    added = keys(loaded) - keys(say("--clean", "-c", "help"))
    help_text = (ROOT / "editors/nvim/doc/tenon.txt").read_text(encoding="utf-8")
    assert added == set(re.findall(r"<Plug>\(tenon-[a-z-]+\)", help_text))


def test_the_help_names_every_subcommand_event_and_highlight(nvim):
    manual = (ROOT / "editors/nvim/doc/tenon.txt").read_text(encoding="utf-8")
    source = "".join(one.read_text(encoding="utf-8") for one in (ROOT / "editors/nvim/lua").rglob("*.lua"))
    assert set(re.findall(r"\bTenon[A-Z]\w+", manual)) == set(re.findall(r"\bTenon[A-Z]\w+", source))
    assert set(re.findall(r"^:Tenon ([\w-]+)", manual, re.MULTILINE)) == set(
        nvim.api.funcs.getcompletion("Tenon ", "cmdline")
    )
    assert sorted(nvim.lua("return vim.tbl_keys(require('tenon'))")) == ["setup", "status"]


def test_the_help_tags_are_current(nvim, tmp_path):
    folder = shutil.copytree(ROOT / "editors/nvim/doc", tmp_path / "doc")
    nvim.command(f"helptags {folder}")
    assert (folder / "tags").read_bytes() == (ROOT / "editors/nvim/doc/tags").read_bytes()


def test_a_missing_server_gives_one_message(nvim, tmp_path):
    alone = shutil.copytree(ROOT / "editors/nvim", tmp_path / "a/b/c/d/e/nvim")
    finder = alone / "lua/tenon/server/executable.lua"
    nvim.lua("require('tenon.server.executable').find = dofile(...).find; vim.env.PATH = ''", str(finder))
    nvim.lua("require('tenon').setup()")
    nvim.keys(":Tenon go<CR>")
    said = nvim.api.command_output("messages")
    assert said == "Tenon: `tenon` is not on PATH. Install it, or see :help tenon-options."

    # An editor that is started from the desktop lacks uv's folder on its PATH.
    installed = tmp_path / ".local/bin/tenon"
    installed.parent.mkdir(parents=True)
    installed.touch(0o755)
    nvim.lua("vim.env.HOME = ...", str(tmp_path))
    assert nvim.lua("return (require('tenon.server.executable').find())") == [str(installed), "serve"]


def test_a_server_that_dies_is_reported_and_started_again(nvim, service):
    nvim.setup(cmd=[sys.executable, "-c", "input(); raise SystemExit(3)"])
    nvim.command("Tenon go")
    wait_for(lambda: "exit code 3" in nvim.panel)
    assert nvim.api.command_output("messages") == ""
    nvim.setup()
    service.script(done())
    nvim.run()


def test_writes_to_other_files_during_a_command_are_the_users(nvim, project):
    project.configure(auto_approve=["command"])
    project.write("b.txt", "b\n")
    nvim.open("a.txt", "one\ntwo\n")
    nvim.start(call("execute_command", command="touch made; until [ -e ../go ]; do sleep 0.02; done"), done())
    wait_for(lambda: project.exists("made"))
    for command in ("1write part.txt", "write copy.txt", "1write >> b.txt"):
        nvim.command(f"silent {command}")
    project.write("../go", "")
    nvim.finish()
    nvim.command("Tenon undo")
    nvim.see("Undid the changes to 1 file: made")
    assert project.exists("part.txt") and project.exists("copy.txt") and project.read("b.txt") == "b\none\n"


def test_a_commands_change_joins_unsaved_typing_and_the_next_save_just_works(nvim, project, service):
    project.configure(auto_approve=["read", "command"])
    nvim.open("a.txt", "old name\n-\n-\nend\n")
    nvim.keys("GA, typed<Esc>")
    nvim.run(call("execute_command", command="sed -i.b 's/old/a newer/' a.txt && rm a.txt.b"), done())
    nvim.see("Changed 1 file: a.txt.")
    nvim.keys(":checktime<CR>:wall<CR>")
    wait_for(lambda: project.read("a.txt") == "a newer name\n-\n-\nend, typed\n")


def test_the_sign_of_a_failure_out_of_sight_outlasts_the_server(nvim):
    go_on = threading.Event()
    nvim.start(lambda _: go_on.wait(60) and HttpError(400), task="doomed")
    wait_for(lambda: nvim.service.requests)
    nvim.command("Tenon new")
    nvim.see("Say what to do")
    nvim.lua("require('tenon.server').await('tenon/tasks', {})")  # Now the server knows what is in view.
    go_on.set()
    nvim.see("another task failed")
    nvim.lua("require('tenon.server').client():stop(true)")
    nvim.see("The server stopped")
    assert "another task failed" in nvim.status
    reopen_newest(nvim)
    wait_for(lambda: nvim.status == "Tenon: failed", "the failed task")
