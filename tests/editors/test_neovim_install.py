"""`tenon install nvim`, and the plugin's check of the server's version."""

import subprocess

import pytest

from support import require
from support.isolation import editor_folders
from tenon import __version__

_REPORT = "lua io.write(vim.fn.exists(':Tenon'), ' ', require('tenon.server.version').RELEASE)"
_WARNINGS = """
function write_warnings()
  for _, version in ipairs({ '0.1.0', '%s', '100.0.0' }) do
    local warning = require('tenon.server.version').warning({ server_info = { version = version } })
    io.write(warning or 'nil', '\\n')
  end
end
"""


@pytest.fixture
def start_neovim(project, tmp_path):
    """Installs the plugin. The function starts a Neovim with this init.lua, and returns its output."""
    program = require("nvim")
    # With dash as its shell, Neovim itself loads no plugin from a path that has a quote.
    env = project.env | editor_folders(tmp_path / "it's 编辑器") | {"SHELL": require("bash")}
    installed = project.tenon("install", "nvim", env=env)
    assert installed.returncode == 0, installed.stderr

    def start(init, command):
        file = project.write("init.lua", f"vim.g.tenon = {{ autostart = false }}\n{init}")
        arguments = [program, "--headless", "-u", file, "-c", command, "-c", "quit"]
        result = subprocess.run(arguments, env=env, capture_output=True, text=True, timeout=60)
        return result.stdout + result.stderr

    return start


def test_neovim_loads_the_plugin_with_any_configuration(start_neovim):
    as_lazy_nvim_does = "vim.go.packpath = vim.env.VIMRUNTIME"
    for init in ("", as_lazy_nvim_does, "require('tenon').setup({})"):
        assert start_neovim(init, _REPORT) == f"2 {__version__}"


def test_only_an_older_server_gets_the_plugins_warning(start_neovim):
    older, same, newer = start_neovim(_WARNINGS % __version__, "lua write_warnings()").splitlines()
    assert older.startswith("Upgrade Tenon")
    assert f"{__version__}, but the server is 0.1.0." in older
    assert same == newer == "nil"
