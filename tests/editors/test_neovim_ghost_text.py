import pytest

from support import wait_for
from support.neovim import Neovim

CONFIGURATION = """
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
def plain_nvim(project, service):
    project.configure(suggest={"enabled": True})
    nvim = Neovim(project, service, plugin=False)
    nvim.lua(CONFIGURATION)
    yield nvim
    nvim.quit()


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_ghost_text_is_shown_and_accepted(plain_nvim, project, service, ending):
    nvim, file = plain_nvim, project.root / "shapes.py"
    file.write_bytes(f"def area(w, h):{ending}".encode())
    service.script("```python\nsize = w * h  # 面积\n    return size\n```", "", "")
    nvim.command("edit shapes.py")
    # Neovim starts to ask for suggestions a moment after the server has attached.
    wait_for(lambda: nvim.api.api.get_autocmds({"event": "InsertEnter", "buffer": 0}), "the server")
    nvim.keys("o")
    wait_for(lambda: "return size" in nvim.lua(GHOST_TEXT), "the ghost text")
    assert nvim.lines == ["def area(w, h):", "    "]
    nvim.keys("<Tab>")
    wait_for(lambda: len(nvim.lines) == 3, "the accepted text")
    nvim.keys("<Esc>")
    nvim.command("write")
    expected = "def area(w, h):\n    size = w * h  # 面积\n    return size\n"
    assert file.read_bytes() == expected.replace("\n", ending).encode()
