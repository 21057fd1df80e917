"""One Neovim, server and scripted model for a whole test module, since each start takes seconds."""

import contextlib
import os
from pathlib import Path

import pynvim
import pytest

from support.programs import require
from support.project import TENON, Project
from support.service import Service
from support.waiting import wait_for

_PLUGIN = Path(__file__).parents[2] / "editors" / "nvim"
_WITH_PLUGIN = """
local plugin, program = ...
vim.opt.rtp:append(plugin)
vim.cmd.runtime('plugin/tenon.lua')
require('tenon').setup({ cmd = { program, 'serve' } })
_G.seen = {}
require('tenon.events').listen(function(event) table.insert(seen, event.type) end)
"""
_WITHOUT_PLUGIN = """
local _, program = ...
vim.cmd('filetype on | autocmd BufReadPost,BufNewFile * setfiletype text')
vim.lsp.config('tenon', { cmd = { program, 'serve' }, root_dir = vim.fn.getcwd() })
vim.lsp.enable('tenon')
vim.lsp.handlers['window/showMessage'] = function() end
vim.cmd("autocmd LspProgress end lua table.insert(seen, 'turn_ended')")
"""
_SCREEN = """
vim.cmd.redraw()
local top, left = unpack(vim.api.nvim_win_get_position(0))
local rows = {}
for row = 1, vim.api.nvim_win_get_height(0) + (vim.fn.win_gettype() == 'popup' and 1 or 0) do
  local cells = {}
  for column = 1, vim.api.nvim_win_get_width(0) do
    cells[column] = vim.fn.screenstring(top + row, left + column)
  end
  rows[row] = (table.concat(cells):gsub(' +$', ''))
end
return rows
"""


class Bench:
    def __init__(self, project, service, plugin):
        self.project, self.service, self._plugin = project, service, plugin
        arguments = [require("nvim"), "--clean", "--embed", "--headless", "-n"]
        self.api = pynvim.attach("child", argv=[*arguments, "--cmd", "set columns=160 lines=50"])
        self.lua, self.command, self.eval = self.api.exec_lua, self.api.command, self.api.eval
        self.lua(_WITH_PLUGIN if plugin else _WITHOUT_PLUGIN, str(_PLUGIN), TENON)
        self.command("augroup test | augroup END")

    def keys(self, keys):
        self.api.input(keys)
        assert not self.api.api.get_mode()["blocking"], "Neovim is stuck in a prompt"
        self.eval("0")  # returns once the keys have been taken

    def open(self, name, content=None):
        if content is not None:
            self.project.write(name, content)
        self.command("edit " + self.api.funcs.fnameescape(name))

    @property
    def lines(self):
        return self.api.current.buffer[:]

    @property
    def screen(self):
        """The rows of the current window."""
        return [row for row in self.lua(_SCREEN) if row != "~"]

    def disk(self, name):
        return (self.project.root / name).read_bytes()

    def start(self, *replies):
        self.service.script(*replies)
        self.lua("_G.seen = {}")
        if self._plugin:
            self.command("Tenon go")
        else:
            wait_for(lambda: self.lua("return #vim.lsp.get_clients({ bufnr = 0 }) > 0"), "the server")
            task = {"command": "tenon.task", "arguments": [{"prompt": "go"}]}
            self.lua("vim.lsp.get_clients()[1]:exec_cmd(...)", task)

    def await_event(self, kind):
        """The next one of its kind."""
        take = "for i, kind in ipairs(seen) do if kind == ... then return table.remove(seen, i) end end"
        wait_for(lambda: self.keys("") or self.lua(take, kind), kind)

    def propose(self, *replies):
        self.start(*replies)
        self.await_event("approval_asked")

    def finish(self):
        """Gives the last result that the model got."""
        self.await_event("turn_ended")
        return self.service.last.result

    def run(self, *replies):
        self.start(*replies)
        return self.finish()

    def reset(self):
        """Ends a test, and readies the editor for the next."""
        self.api.input("<Esc><Esc>")
        error = self.api.vvars["errmsg"]
        if self._plugin:
            if self._running():
                self.command("Tenon cancel")
            wait_for(lambda: not self._running(), "the end")
            self.command("Tenon new")
        self.service._script.clear()
        self.command("autocmd! test")
        self.command("tabnew | silent tabonly!")
        self.lua("""
            for _, buf in ipairs(vim.api.nvim_list_bufs()) do
              if vim.bo[buf].buftype == '' and buf ~= vim.fn.bufnr() then
                vim.api.nvim_buf_delete(buf, { force = true })
              end
            end
            vim.v.errmsg = ''
        """)
        complaints, self.service.complaints = self.service.complaints, []
        assert not error, error
        assert not complaints

    def _running(self):
        return self.lua("return require('tenon.task').running")


@contextlib.contextmanager
def open_bench(folder, plugin=True, **settings):
    service, home = Service(), folder.resolve() / "home"
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("ANTHROPIC_", "OPENAI_", "TENON_", "GIT_")):
                patch.delenv(name)
        for kind in ("CONFIG", "DATA", "STATE", "CACHE"):
            patch.setenv(f"XDG_{kind}_HOME", str(folder / "xdg" / kind))
        patch.setenv("TENON_HOME", str(home))
        patch.setenv("ANTHROPIC_BASE_URL", service.url)
        patch.setenv("ANTHROPIC_API_KEY", service.key)
        patch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
        patch.setenv("no_proxy", "127.0.0.1")
        project = Project(folder / "my project", home)
        project.configure(**settings)
        patch.chdir(project.root)
        bench = Bench(project, service, plugin)
    try:
        yield bench
    finally:
        bench.api.input("<Esc>")
        with contextlib.suppress(EOFError, OSError):
            bench.command("qall!")
        bench.api.close()
        service.close()
