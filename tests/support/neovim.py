"""A real Neovim, used through its keyboard, with a project and a scripted model."""

import contextlib
import os
from pathlib import Path
from unittest import mock

import pynvim
import pytest

from support.isolation import editor_folders, isolate, stop_server_of
from support.programs import require
from support.project import TENON, Project
from support.service import Service
from support.waiting import wait_for

PLUGIN = Path(__file__).parents[2] / "editors" / "nvim"
_WITH_PLUGIN = """
local plugin, program = ...
vim.opt.rtp:append(plugin)
vim.cmd.runtime('plugin/tenon.lua')
-- A test may still change the options or the environment before the server starts.
require('tenon').setup({ cmd = { program, 'serve' }, autostart = false })
vim.api.nvim_create_autocmd('User', {
  pattern = { 'TenonApprovalAsked', 'TenonTurnEnded' },
  callback = function(event) table.insert(seen, event.data.type) end,
})
"""
_WITHOUT_PLUGIN = """
local _, program = ...
vim.cmd('filetype on | autocmd BufReadPost,BufNewFile * setfiletype text')
vim.lsp.config('tenon', { cmd = { program, 'serve' }, root_dir = vim.fn.getcwd() })
vim.lsp.enable('tenon')
vim.lsp.handlers['window/showMessage'] = function() end
vim.cmd("autocmd LspProgress end lua table.insert(seen, 'turn_ended')")
"""
# Neovim answers calls during `vim.wait`, while the keys that come after it have yet to be taken.
_COUNT_WAITS = """
local wait = vim.wait
_G.waits = 0
vim.wait = function(...)
  waits = waits + 1
  local met, code = wait(...)
  waits = waits - 1
  return met, code
end
"""
_ROWS = """
vim.cmd.redraw()
local top, left, height, width = 0, 0, vim.o.lines, vim.o.columns
if ... == 'window' then
  top, left = unpack(vim.api.nvim_win_get_position(0))
  height, width = vim.api.nvim_win_get_height(0), vim.api.nvim_win_get_width(0)
end
local rows = {}
for row = 1, height do
  local cells = {}
  for column = 1, width do
    cells[column] = vim.fn.screenstring(top + row, left + column)
  end
  rows[row] = table.concat(cells)
end
return rows
"""
_CHOOSE = """
local words = ...
vim.g.offered = nil
vim.ui.select = function(items, options, choose)
  local word, rows = table.remove(words, 1), vim.tbl_map(options.format_item or tostring, items)
  vim.g.offered = vim.g.offered or rows
  for index, row in ipairs(rows) do
    if row:find(word, 1, true) then return choose(items[index], index) end
  end
end
"""
_COLOURS = """
local word, groups = ..., {}
for _, buf in ipairs({ 0, vim.fn.bufnr('tenon://task') }) do
  for _, mark in ipairs(vim.api.nvim_buf_get_extmarks(buf, -1, 0, -1, { details = true })) do
    local _, row, column, more = unpack(mark)
    local line = vim.api.nvim_buf_get_lines(buf, row, row + 1, false)[1] or ''
    if line:sub(column + 1, more.end_col or 0) == word then table.insert(groups, more.hl_group) end
    for _, chunk in ipairs(vim.iter(more.virt_lines or {}):flatten():totable()) do
      if chunk[1] == word then table.insert(groups, chunk[2][2]) end
    end
  end
end
return groups
"""
_DELETE_OTHER_FILES = """
for _, buf in ipairs(vim.api.nvim_list_bufs()) do
  if vim.bo[buf].buftype == '' and buf ~= vim.fn.bufnr() then
    vim.api.nvim_buf_delete(buf, { force = true })
  end
end
"""


class Neovim:
    def __init__(self, project, service, plugin=True):
        self.project, self.service, self._plugin = project, service, plugin
        self.launch()

    def launch(self):
        arguments = [require("nvim"), "--clean", "--embed", "--headless", "-n"]
        folders = editor_folders(self.project.root.parent / "xdg")
        with mock.patch.dict(os.environ, folders), contextlib.chdir(self.project.root):
            self.api = pynvim.attach("child", argv=arguments)
        self.lua, self.command, self.eval = self.api.exec_lua, self.api.command, self.api.eval
        self.lua("_G.seen = {}")
        self.lua(_COUNT_WAITS)
        self.lua(_WITH_PLUGIN if self._plugin else _WITHOUT_PLUGIN, str(PLUGIN), TENON)
        if self._plugin:
            self.reading_time(0)
        self.command("augroup test | augroup END")

    def quit(self):
        self.api.input("<Esc><Esc>")
        error = self.api.vvars["errmsg"]
        with contextlib.suppress(EOFError, OSError):
            self.command("qall!")
        self.api.close()
        assert not error

    def setup(self, **options):
        self.lua("require('tenon').setup(...)", {"cmd": [TENON, "serve"], "autostart": False} | options)

    def reading_time(self, milliseconds):
        """How long an approval that follows another takes no answer. Tests answer at once."""
        self.lua("require('tenon.review.key_guard').DELAY_MS = ...", milliseconds)

    def keys(self, keys):
        self.api.input(keys)
        assert not self.api.api.get_mode()["blocking"], "Neovim is stuck in a prompt"
        wait_for(lambda: self.lua("return waits == 0"), "the keys to be taken")

    def open(self, name, content=None):
        if content is not None:
            self.project.write(name, content)
        self.command("edit " + self.api.funcs.fnameescape(name))

    def disk(self, name):
        return (self.project.root / name).read_bytes()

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
        return "\n".join(self.lua(_ROWS, "screen"))

    @property
    def rows(self):
        """Of the current window."""
        return [row.rstrip(" ") for row in self.lua(_ROWS, "window") if row.rstrip() != "~"]

    def see(self, text):
        try:
            wait_for(lambda: text in self.screen, repr(text))
        except AssertionError as error:
            raise AssertionError(f"{error}. The screen:\n{self.screen}") from None

    def choose(self, *words):
        """Answers the next lists, each with the item that holds that word. `g:offered` is the first list."""
        self.lua(_CHOOSE, words)

    def colours(self, word):
        """The syntax groups on a word of the panel, or of a proposed line."""
        return self.lua(_COLOURS, word)

    def await_server(self):
        wait_for(lambda: self.lua("return #vim.lsp.get_clients({ name = 'tenon' }) > 0"), "the server")

    def await_event(self, kind):
        """The next `approval_asked` or `turn_ended`."""
        take = "for i, kind in ipairs(seen) do if kind == ... then return table.remove(seen, i) end end"
        wait_for(lambda: self.keys("") or self.lua(take, kind), kind)

    def start(self, *replies, task="go"):
        self.service.script(*replies)
        self.lua("_G.seen = {}")
        if self._plugin:
            self.command(f"Tenon {task}")
        else:
            wait_for(lambda: self.lua("return #vim.lsp.get_clients({ bufnr = 0 }) > 0"), "the server")
            self.start_aside(task)

    def start_aside(self, task):
        """A task of its own, as from a code action."""
        command = {"command": "tenon.task", "arguments": [{"prompt": task}]}
        self.lua("vim.lsp.get_clients({ name = 'tenon' })[1]:exec_cmd(...)", command)

    def propose(self, *replies):
        self.start(*replies)
        self.await_event("approval_asked")

    def finish(self):
        """Awaits the turn's end. Gives the last result that the model got, if any."""
        self.await_event("turn_ended")
        assert "failed" not in (self.status if self._plugin else ""), self.panel
        return next(reversed(self.service.last.results), None)

    def run(self, *replies, task="go"):
        self.start(*replies, task=task)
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
            self.keys(":<Esc>")  # gives back the review's keys
        self.service._script.clear()
        self.command("autocmd! test")
        self.command("tabnew | silent tabonly!")
        self.lua(_DELETE_OTHER_FILES)
        self.command("let v:errmsg = ''")
        complaints, self.service.complaints = self.service.complaints, []
        assert not error, error
        assert not complaints

    def _running(self):
        return self.lua("return require('tenon.task').is_running()")


@contextlib.contextmanager
def open_shared(folder, plugin=True, **settings):
    """One for many tests, since each start of the server takes seconds."""
    with contextlib.closing(Service()) as service:
        home = folder.resolve() / "home"
        with pytest.MonkeyPatch.context() as patch:
            isolate(patch, home, service.url)
            patch.setenv("ANTHROPIC_API_KEY", service.key)
            project = Project(folder / "my project", home)
            project.configure(**settings)
            editor = Neovim(project, service, plugin)
        editor.command("set columns=160 lines=50")
        try:
            yield editor
            editor.quit()
        finally:
            stop_server_of(home)
