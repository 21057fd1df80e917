"""A real Neovim with the plugin, typed at in insert mode."""

import contextlib
import os
from collections.abc import Iterator
from unittest import mock

import pynvim
from model import BESIDE, LOG, TYPED, TYPING_LINE
from stage import SLOW_SECONDS, Stage

from support.isolation import editor_folders
from support.neovim import PLUGIN

_SET_UP = """
local plugin, program = ...
vim.opt.rtp:append(plugin)
vim.cmd.runtime('plugin/tenon.lua')
require('tenon').setup({ cmd = { program, 'serve' } })
"""
_WATCH = """
_G.upsets = {}
local window = vim.api.nvim_get_current_win()
vim.api.nvim_create_autocmd({ 'InsertLeave', 'WinEnter' }, {
  callback = function(event)
    if event.event == 'InsertLeave' or vim.api.nvim_get_current_win() ~= window then
      table.insert(upsets, event.event .. ' came under the typing.')
    end
  end,
})
"""


class Neovim:
    def __init__(self, nvim: pynvim.Nvim) -> None:
        self._nvim = nvim
        self._prompts = 0

    def press(self, key: str) -> None:
        self._prompts += self._nvim.api.get_mode()["blocking"]
        self._nvim.input("<CR>" if key == "\n" else key)

    def save(self) -> None:
        self._nvim.input("<Cmd>silent write<CR>")

    def finish(self) -> list[str]:
        while self._nvim.api.get_mode()["blocking"]:
            self._prompts += 1
            self._nvim.input("<Esc>")
        faults: list[str] = self._nvim.exec_lua("return upsets")
        if self._prompts:
            faults.append(f"Neovim waited in a prompt at {self._prompts} keys.")
        if error := self._nvim.vvars["errmsg"]:
            faults.append(f"Neovim showed an error: {error}")
        self._nvim.command("silent wall!")
        return faults


@contextlib.contextmanager
def open_editor(stage: Stage) -> Iterator[Neovim]:
    stage.link.delay = SLOW_SECONDS if stage.slow else 0
    with mock.patch.dict(os.environ, editor_folders(stage.folder)), contextlib.chdir(stage.project.root):
        nvim = pynvim.attach("child", argv=["nvim", "--clean", "--embed", "-n"])
    try:
        nvim.ui_attach(160, 50)  # Without a screen, Neovim shows no prompts.
        nvim.command(f"edit {LOG} | split {BESIDE} | split +{TYPING_LINE} {TYPED}")
        nvim.exec_lua(_SET_UP + _WATCH, str(PLUGIN), str(stage.program))
        nvim.input("i")
        yield Neovim(nvim)
    finally:
        with contextlib.suppress(EOFError, OSError):
            nvim.input("<Esc><Esc>")
            nvim.command("qall!")
        nvim.close()
