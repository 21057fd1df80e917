import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from support import call, done, edit, wait_for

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
    assert subprocess.run(CHECK, capture_output=True).returncode == 1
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

    nvim.await_approval("greet.py")
    assert '+    return "你好，" + name' in nvim.panel
    nvim.keys(":Tenon approve<CR>")
    nvim.await_approval("unittest")
    assert "Hello" in project.read("greet.py")
    assert "saves greet.py first" in nvim.panel
    nvim.keys(":Tenon approve save<CR>")
    nvim.await_end()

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
    assert subprocess.run(CHECK, capture_output=True).returncode == 0
    assert "已完成。" in nvim.panel
    assert nvim.lua("return vim.tbl_count(vim.lsp.get_clients()[1].attached_buffers)") == 2


def test_an_approval_leaves_the_typist_alone_and_a_rejection_gives_its_reason(nvim, project, service):
    project.write("a.txt", "one\ntwo\nthree\n")
    service.script(edit("a.txt", "one", "1"), done())
    nvim.open("a.txt")
    nvim.keys(":2Tenon shorten<CR>:only<CR>GA an")
    nvim.await_approval("a.txt")
    nvim.keys("d more")
    assert nvim.api.api.get_mode()["mode"] == "i"
    assert nvim.lines == ["one", "two", "three and more"]
    assert ":Tenon approve" in nvim.status
    nvim.keys("<Esc>:Tenon reject keep the words<CR>")
    nvim.await_end()
    assert "two" in service.requests[0].news
    assert "three" not in service.requests[0].news
    assert "keep the words" in service.last.result.text
    assert nvim.lines[0] == "one"


def test_a_question_a_follow_up_and_a_new_task(nvim, service):
    service.script(call("ask_followup_question", question="Which colour?"), done(), done(), done())
    nvim.command("Tenon paint it")
    wait_for(lambda: "Which colour?" in nvim.panel)
    nvim.run("mauve")
    assert "mauve" in service.last.result.text
    nvim.run("once more")
    assert "paint it" in service.last.text
    nvim.command("Tenon new")
    nvim.run("something else")
    assert "paint it" not in service.last.text


def test_a_missing_server_gives_one_message(nvim, tmp_path):
    alone = shutil.copytree(Path(__file__).parents[2] / "editors/nvim", tmp_path / "a/b/c/d/e/nvim")
    nvim.lua("vim.opt.rtp:prepend(...); vim.env.PATH = ''", str(alone))
    nvim.setup(settings={})
    nvim.keys(":Tenon go<CR>")
    said = nvim.api.command_output("messages")
    assert said == "Tenon: `tenon` is not on PATH. Install it, or set `cmd` in setup()."


def test_a_server_that_dies_is_reported_and_started_again(nvim, service):
    working = nvim.lua("return require('tenon').options.cmd")
    nvim.setup(cmd=[sys.executable, "-c", "input(); raise SystemExit(3)"])
    nvim.command("Tenon go")
    wait_for(lambda: "exit code 3" in nvim.panel)
    assert nvim.api.command_output("messages") == ""
    nvim.setup(cmd=working)
    service.script(done())
    nvim.run()
