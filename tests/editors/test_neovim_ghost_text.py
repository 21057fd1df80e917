import contextlib

import pynvim
import pytest

from support import TENON, require, wait_for

CONFIGURATION = """
vim.lsp.config('tenon', {
  cmd = { ..., 'serve' },
  root_dir = vim.fn.getcwd(),
  settings = { tenon = { suggest = { enabled = true } } },
})
vim.lsp.enable('tenon')
vim.lsp.inline_completion.enable()
vim.keymap.set('i', '<Tab>', function()
  if not vim.lsp.inline_completion.get() then return '<Tab>' end
end, { expr = true })
"""
GHOST_TEXT = """
local namespace = vim.api.nvim_get_namespaces()['nvim.lsp.inline_completion']
return vim.inspect(vim.api.nvim_buf_get_extmarks(0, namespace, 0, -1, { details = true }))
"""


@pytest.fixture
def plain_nvim(project, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.chdir(project.root)
    nvim = pynvim.attach("child", argv=[require("nvim"), "--clean", "--embed", "--headless", "-n"])
    nvim.exec_lua(CONFIGURATION, TENON)
    yield nvim
    with contextlib.suppress(EOFError, OSError):
        nvim.command("qall!")
    nvim.close()


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_ghost_text_is_shown_and_accepted(plain_nvim, project, service, ending):
    nvim, file = plain_nvim, project.root / "shapes.py"
    file.write_bytes(f"def area(w, h):{ending}".encode())
    service.script("```python\nsize = w * h  # 面积\n    return size\n```", "", "")
    nvim.command("edit shapes.py")
    # Neovim starts to ask for suggestions a moment after the server has attached.
    wait_for(lambda: nvim.api.get_autocmds({"event": "InsertEnter", "buffer": 0}), "the server")
    nvim.input("o")
    wait_for(lambda: "return size" in nvim.exec_lua(GHOST_TEXT), "the ghost text")
    assert nvim.current.buffer[:] == ["def area(w, h):", "    "]
    nvim.input("<Tab>")
    wait_for(lambda: len(nvim.current.buffer) == 3, "the accepted text")
    nvim.input("<Esc>")
    nvim.command("write")
    expected = "def area(w, h):\n    size = w * h  # 面积\n    return size\n"
    assert file.read_bytes() == expected.replace("\n", ending).encode()
