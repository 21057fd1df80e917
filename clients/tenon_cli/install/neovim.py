"""Installs the Neovim plugin.

Neovim gets a loader and no copy, so that an upgrade of Tenon upgrades the plugin too. The loader goes into
the `site` folder, since plugin managers such as lazy.nvim turn off Neovim's own packages.
"""

import os
import shutil
from pathlib import Path

from tenon.core.errors import TenonError
from tenon_cli import streams
from tenon_cli.install.locations import editor_folder, own_program
from tenon_cli.install.programs import run_program

_HEADER = b"-- Written by `tenon install nvim`.\n"
_LOADER = b"""\
if vim.g.loaded_tenon then
  return
end
local program = %b
local folder = %b
-- The folder moves when Tenon is installed with another Python.
if vim.fn.isdirectory(folder) == 0 and vim.fn.executable(program) == 1 then
  folder = vim.trim(vim.fn.system({ program, 'path', 'nvim' }))
end
if vim.fn.isdirectory(folder) == 1 then
  vim.opt.runtimepath:append(folder)
  dofile(folder .. '/plugin/tenon.lua')
end
"""
_MODULE = b"""\
-- This lets init.lua call require('tenon'), although Neovim loads plugins only afterwards.
vim.cmd.runtime('plugin/tenon.lua')
local module = vim.api.nvim_get_runtime_file('lua/tenon/init.lua', false)[1]
return dofile(assert(module, 'Tenon has moved or is gone. Run `tenon install nvim` again.'))
"""
_BY_HAND = "Give --editor the path of Neovim, or add the folder from `tenon path nvim` to its 'runtimepath'."


def install(chosen: str | None) -> None:
    site = _site_folder(chosen or "nvim")
    loader = _LOADER % (_lua_string(own_program()), _lua_string(editor_folder("nvim")))
    files = {site / "plugin" / "tenon.lua": loader, site / "lua" / "tenon.lua": _MODULE}
    for path in files:
        if path.exists() and not path.read_bytes().startswith(_HEADER):
            raise TenonError(f"Nothing was installed, since Tenon did not write {path}. Move that file away.")
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(_HEADER + text)
        streams.say(f"Wrote {path}")
    streams.say("Installed the plugin. Restart Neovim, and run :checkhealth tenon")


def _site_folder(name: str) -> Path:
    program = shutil.which(os.path.expanduser(name))
    if program is None:
        raise TenonError(f"Nothing was installed, since `{name}` was not found. {_BY_HAND}")
    question = "lua io.write(vim.fn.stdpath('data'))"
    data = Path(run_program(program, "--clean", "--headless", "-c", question, "-c", "quit", advice=_BY_HAND))
    if not data.is_absolute():
        raise TenonError(f"Nothing was installed, since {program} did not name its data folder. {_BY_HAND}")
    return data / "site"


def _lua_string(path: str | Path) -> bytes:
    escaped = os.fsencode(path)
    for special in (b"\\", b"'", b"\n"):
        escaped = escaped.replace(special, b"\\" + special)
    return b"'" + escaped + b"'"
