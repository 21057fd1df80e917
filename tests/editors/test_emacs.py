import os
import re
import subprocess
from pathlib import Path

import pytest

from support import Reply, done, edit, require
from support.tmux import Tmux

SHIPPED = Path(__file__).parents[2] / "editors" / "emacs"


class Emacs(Tmux):
    def run(self, command):
        self.press("M-x")
        self.enter(command)

    def connect(self):
        self.run("eglot")
        self.see("[eglot:")

    def act(self, title):
        self.run("eglot-code-actions")
        self.see("Pick an action")
        self.type(title.replace(" ", "\x11 "))  # A bare space would complete.
        self.press("Enter")


@pytest.fixture
def emacs(project, tmp_path):
    command = [require("emacs"), "-nw", "-Q", "-L", SHIPPED, "-l", "tenon"]
    version = subprocess.check_output([command[0], "-Q", "--batch", "--eval", "(princ emacs-major-version)"])
    if int(version) < 30 and os.environ.get("CI") != "true":
        pytest.skip("needs Emacs 30 or newer")
    return lambda name: Emacs([*command, name], project.root, HOME=str(tmp_path))


def test_a_task_runs_in_its_document_beside_the_languages_server(emacs, project, service):
    project.write("app.py", "import os\n\nsize = 1\n")
    service.script(
        Reply("I will double it.", edit("app.py", "size = 1", "size = 2")), done("Doubled."), done("Welcome.")
    )
    with emacs("app.py") as editor:
        editor.see("size = 1")
        editor.connect()
        editor.press("M->")
        editor.enter("# unsaved 你好")
        editor.run("tenon-task")
        editor.enter("Double it in @app.py")
        editor.see("Waiting for you")
        assert "+size = 2" in editor.screen and "# unsaved 你好" in service.last.text
        editor.act("Approve: Edit app.py")
        editor.see("> Done.")
        assert re.search(r"\n *size = 2\n *# unsaved 你好", editor.screen)
        assert project.read("app.py") == "import os\n\nsize = 1\n"

        editor.type("Thanks for @ap")
        editor.press("C-M-i")
        editor.see("1 possible completion")
        editor.press("M-Down", "M-Enter")
        editor.see("Thanks for @app.py")
        editor.press("C-c", "C-c")
        editor.see("Welcome.")
        (mode_line,) = [line for line in editor.screen.splitlines() if "(Tenon" in line]
        assert "Flymake[0 0]" in mode_line  # The Python server has not read the document.

        editor.press("C-x", "o", "M-<")
        editor.see("imported but unused")  # says the Python server
        editor.press("C-x", "C-s")
        editor.until(lambda: project.read("app.py") == "import os\n\nsize = 2\n# unsaved 你好\n", "the save")


def test_plain_text_gets_tenon_alone(emacs, project, service):
    project.write("notes.txt", "teh end\n")
    service.script(edit("notes.txt", "teh", "the"), done("Mended."))
    with emacs("notes.txt") as editor:
        editor.see("teh end")
        editor.connect()
        editor.press("C-e")
        editor.type(" is near")
        editor.act("Tenon: refactor")
        editor.see("waiting for you")
        editor.act("Approve: Edit notes.txt")
        editor.see("the end is near")
        editor.see("Mended.")
        service.script("the end is here")
        editor.press("C-x", "h", "M-x")
        editor.enter("tenon-edit")
        editor.see("Tenon edit:")
        editor.enter("Say that it is here.")
        editor.see("the end is here")
        assert "<selection>the end is near</selection>" in service.last.text
        assert project.read("notes.txt") == "teh end\n"
