"""The first release's plugin, against today's server."""

import subprocess

import pytest

from support import call, done, edit
from support.neovim import PLUGIN, Neovim

FIRST_RELEASE = "e31d391"


@pytest.fixture
def nvim(project, service, tmp_path):
    archive = subprocess.run(["git", "archive", FIRST_RELEASE], cwd=PLUGIN, capture_output=True)
    if archive.returncode:
        pytest.skip(f"needs the commit {FIRST_RELEASE}: fetch the whole history")
    (folder := tmp_path / "plugin").mkdir()
    subprocess.run(["tar", "-x"], cwd=folder, input=archive.stdout, check=True)
    editor = Neovim(project, service, folder=folder)
    yield editor
    editor.quit()


def test_it_reviews_edits_deletes_undoes_and_reopens(nvim):
    nvim.project.write("old.txt", "gone\n")
    nvim.open("a.txt", "one\n\n\nend\n")
    todos = call("update_todos", todos="- [ ] Edit")
    nvim.propose([todos, edit("a.txt", "one", "two"), call("delete_file", path="old.txt")], done("Both."))
    nvim.keys("GA typed<Esc>")
    nvim.command("Tenon approve")
    nvim.await_event("approval_asked")
    nvim.command("Tenon approve")
    nvim.finish()
    assert nvim.lines == ["two", "", "", "end typed"] and not nvim.project.exists("old.txt")
    nvim.command("Tenon undo")
    nvim.see("Undid")
    assert nvim.lines == ["one", "", "", "end typed"] and nvim.project.read("old.txt") == "gone\n"
    nvim.lua("local task = require('tenon.task'); local id = task.id; task.forget(); task.open(id)")
    nvim.see("Both.")
