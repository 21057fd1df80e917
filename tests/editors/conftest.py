import contextlib
from pathlib import Path

import pynvim
import pytest

from support import TENON, require, wait_for

PLUGIN = Path(__file__).parents[2] / "editors" / "nvim"
SCREEN = """
vim.cmd.redraw()
local rows = {}
for row = 1, vim.o.lines do
  local cells = {}
  for column = 1, vim.o.columns do
    cells[column] = vim.fn.screenstring(row, column)
  end
  rows[row] = table.concat(cells)
end
return table.concat(rows, '\\n')
"""


class Neovim:
    """A real Neovim with the plugin, used through its keyboard."""

    def __init__(self):
        self.start()

    def start(self):
        arguments = [require("nvim"), "--clean", "--embed", "--headless", "-n"]
        self.api = pynvim.attach("child", argv=[*arguments, "--cmd", f"let &rtp .= ',{PLUGIN}'"])
        self.lua = self.api.exec_lua
        self.command = self.api.command
        self.setup(cmd=[TENON, "serve"])

    def quit(self):
        error = self.api.vvars["errmsg"]
        with contextlib.suppress(EOFError, OSError):
            self.command("qall!")
        self.api.close()
        assert not error

    def setup(self, **options):
        self.lua("require('tenon').setup(...)", options)

    def keys(self, keys):
        self.api.input(keys)
        assert not self.api.api.get_mode()["blocking"], "Neovim is stuck in a prompt"
        self.api.eval("0")  # returns once the keys have been taken

    def open(self, name):
        self.command("edit " + self.api.funcs.fnameescape(name))

    @property
    def lines(self):
        return self.api.current.buffer[:]

    @property
    def panel(self):
        return "\n".join(self.api.funcs.getbufline("tenon://task", 1, "$"))

    @property
    def status(self):
        return self.lua("return require('tenon').status()")

    @property
    def screen(self):
        return self.lua(SCREEN)

    def see(self, text):
        try:
            wait_for(lambda: text in self.screen, repr(text))
        except AssertionError as error:
            raise AssertionError(f"{error}. The screen:\n{self.screen}") from None

    def await_approval(self, title):
        wait_for(
            lambda: title in self.lua("return (require('tenon.task').approval or {}).title or ''"), title
        )

    def await_end(self):
        wait_for(lambda: self.status.endswith(("done", "failed", "cancelled", "misconfigured")), "the end")

    def run(self, task="go"):
        self.command(f"Tenon {task}")
        self.await_end()
        assert self.status == "Tenon: done", self.panel


@pytest.fixture
def nvim(project, monkeypatch, tmp_path):
    for kind in ("CONFIG", "DATA", "STATE", "CACHE"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(tmp_path / "xdg" / kind))
    monkeypatch.chdir(project.root)
    editor = Neovim()
    yield editor
    editor.quit()
