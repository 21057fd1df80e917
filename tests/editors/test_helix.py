import os
import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest

from support import Reply, call, done, edit, require
from support.tmux import Tmux

SHIPPED = Path(__file__).parents[2] / "editors" / "helix"


class Helix(Tmux):
    def insert(self, key, text):
        self.press(key)
        self.see(" INS ")
        self.type(text)

    def escape(self):
        self.press("Escape")
        self.see(" NOR ")

    def act(self, title):
        """Picks a code action. The menu opens on its first entry."""
        self.press(*["Down"] * self.offered(title), "Enter")
        self.until(lambda: not self.menu(), "the menu to close")

    def offered(self, title):
        """Leaves the menu open and gives the action's row. Asks again while Tenon is still starting."""

        def rows():
            self.press("Space", "a")
            self.until(
                lambda: self.menu() or re.search("No (code actions|configured)", self.screen), "the menu"
            )
            found = [at for at, entry in enumerate(self.menu()) if entry.startswith(title)]
            if not found:
                self.dismiss()
            return found

        return self.until(rows, title)[0]

    def scroll_to(self, text):
        """Helix brings the cursor back into view only after a key."""
        self.until(lambda: self.press("C-l") or text in self.screen, repr(text))

    def dismiss(self):
        self.press("C-c" if self.menu() else "C-l")
        self.until(lambda: not self.menu() and "No co" not in self.screen, "the menu to close")

    def menu(self):
        """The visible entries."""
        text = self.screen.partition(" NOR ")[0]
        return re.findall(r"(?<= )(?:Tenon|Approve|Always.*?|Reject|Ruff.*?): .*", text)


@pytest.fixture
def config(tmp_path):
    shutil.copytree(SHIPPED, tmp_path / "config" / "helix")
    return str(tmp_path / "config")


@pytest.fixture
def helix(project, config, tmp_path):
    return lambda name: Helix(
        [require("hx"), name], project.root, XDG_CONFIG_HOME=config, XDG_CACHE_HOME=str(tmp_path / "cache")
    )


def test_a_task_runs_in_its_document_beside_the_languages_server(helix, project, service):
    project.write("app.py", "import os\n\nsize = 1\n")
    service.script(
        Reply("A long reply.\n" * 80 + "I will double it.", edit("app.py", "size = 1", "size = 2")),
        done("Doubled."),
    )
    with helix("app.py") as hx:
        hx.see("●")
        hx.press("]", "d")
        hx.see("imported but unused")  # says Ruff
        hx.press("g", "e")
        hx.insert("o", "# unsaved 你好")
        hx.escape()
        hx.act("Tenon: new task")
        hx.see("write below this line")
        hx.insert("i", "Double it in @ap")
        hx.see("@app.py")
        hx.press("Tab")
        hx.see("in @app.py")
        hx.type(" please")
        hx.escape()
        hx.act("Tenon: send")
        hx.scroll_to("Waiting for you")
        assert "+size = 2" in hx.screen and "I will double it." in hx.screen
        assert "# unsaved 你好" in service.last.text
        hx.act("Approve: ")
        hx.scroll_to("> Done.")

        hx.press("g", "a")
        hx.see("app.py [+]")
        assert "size = 2" in hx.screen and "# unsaved 你好" in hx.screen
        assert project.read("app.py") == "import os\n\nsize = 1\n"
        hx.act("Tenon: undo")
        hx.see("size = 1")
        hx.enter(":write")
        hx.until(lambda: project.read("app.py") == "import os\n\nsize = 1\n# unsaved 你好\n", "the save")


def test_a_comment_and_a_task_from_the_command_line_edit_plain_text(helix, project, service):
    project.write("notes.txt", "teh end\n")
    service.script("Title", edit("notes.txt", "teh", "the"), done("Mended."))
    with helix("notes.txt") as hx:
        hx.see("teh end")
        hx.insert("A", " is near")
        hx.escape()
        hx.insert("o", "# tenon: add a title")
        hx.escape()
        hx.act("Tenon: add a title")
        hx.until(lambda: "Title" in hx.screen and "# tenon" not in hx.screen, "the inline edit")
        hx.enter(':lsp-workspace-command tenon.task "Mend the typo"')
        hx.see("●")  # the waiting approval, in the gutter
        hx.see("Edit notes.txt  -teh end is near  +the end is near")  # in the status line
        hx.offered("Approve: ")
        hx.see("@@ -1,2 +1,2 @@")  # The diff shows beside the menu, with the cursor on another line.
        hx.dismiss()
        hx.act("Approve: ")
        hx.see("Mended. Changed 1 file")
        assert "the end is near" in hx.screen and project.read("notes.txt") == "teh end\n"
        hx.press("Space", "t", "o")
        hx.see("## You")
        assert "Mend the typo" in hx.screen
        hx.press("Space", "t", "n")
        hx.until(lambda: "## You" not in hx.screen and "# Tenon task" in hx.screen, "a new task")


def test_every_language_keeps_its_default_servers_first(config, tmp_path):
    def servers(language, folder):
        health = subprocess.check_output(
            [require("hx"), "--health", language],
            env=os.environ | {"XDG_CONFIG_HOME": folder},
            encoding="utf-8",
        )
        return re.findall(r"[✓✘]\S* ([\w-]+):", health.partition("debug adapter")[0])

    for language in tomllib.loads((SHIPPED / "languages.toml").read_text())["language"]:
        name = language["name"]
        assert servers(name, config) == [*servers(name, str(tmp_path)), "tenon"], name


def test_a_commands_change_joins_unsaved_typing_and_the_next_save_just_works(helix, project, service):
    project.configure(auto_approve=["read", "command"])
    project.write("notes.txt", "first\n-\n-\nold\n")
    service.script(call("execute_command", command="sed -i.b s/old/newer/ notes.txt"), done("Renamed."))
    with helix("notes.txt") as hx:
        hx.see("first")
        hx.insert("A", ", typed")
        hx.escape()
        hx.offered("Tenon: new task")
        hx.dismiss()
        hx.enter(':lsp-workspace-command tenon.task "Rename it."')
        hx.see("newer")
        hx.until(lambda: len(service.requests) == 2, "the command's result")
        hx.enter(":write")
        hx.until(lambda: project.read("notes.txt") == "first, typed\n-\n-\nnewer\n", "the save")


def test_a_terminals_task_is_answered_and_followed_after_helix_was_closed(helix, project, service):
    project.write("notes.txt", "teh end\n")
    service.script(Reply("I see a typo.", edit("notes.txt", "teh", "the")), done("Mended."))
    with helix("notes.txt") as hx:
        hx.offered("Tenon: new task")
        hx.dismiss()
        project.tenon("run", "--detach", "Mend the typo")
        hx.see('"Mend the typo" waits for you.')
        hx.act('Tenon: open "Mend the typo"')
        hx.see("Waiting for you")
    with helix("notes.txt") as hx:
        hx.see('"Mend the typo" waits for you.')
        hx.see("●")  # the waiting approval, in the gutter
        hx.offered("Approve: ")
        hx.dismiss()
        hx.act('Tenon: open "Mend the typo"')
        hx.see("Waiting for you")
        hx.act("Approve: ")
        hx.scroll_to("> Done.")
        assert hx.screen.count("I see a typo.") == hx.screen.count("Waiting for you") == 1
        hx.press("g", "a")
        hx.see("the end")
