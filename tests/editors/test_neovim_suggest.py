import threading

import pytest

from support import Reply, wait_for

KEYS = """
local suggest = require('tenon.suggest')
vim.keymap.set('i', '<Tab>', function() return suggest.accept() and '' or '<Tab>' end, { expr = true })
vim.keymap.set('i', '<F1>', suggest.accept_word)
vim.keymap.set('i', '<F2>', suggest.accept_line)
vim.keymap.set('i', '<F3>', suggest.dismiss)
vim.keymap.set('i', '<F4>', '<Plug>(tenon-suggest-trigger)')
vim.keymap.set('n', '<F5>', '<Cmd>Tenon suggest<CR>')
"""
HEAD = "def area(w, h):"
BODY = "size = w * h  # 面积\n    return size"


def top_of_screen(nvim):
    return "\n".join(row.rstrip("~ ") for row in nvim.screen.split("\n")[:5]).rstrip()


def await_screen(nvim, text):
    wait_for(lambda: top_of_screen(nvim) == text, repr(text))


@pytest.fixture(autouse=True)
def shapes(nvim, project):
    project.write("shapes.py", HEAD + "\r\n")
    nvim.lua(KEYS)
    nvim.open("shapes.py")


def test_a_suggestion_is_taken_by_word_by_line_and_whole(nvim, project, service):
    service.script(BODY, "")
    nvim.keys("<F5>o")
    await_screen(nvim, f"{HEAD}\n    {BODY}")
    assert nvim.lines == [HEAD, "    "]
    nvim.keys("si")
    assert top_of_screen(nvim) == f"{HEAD}\n    {BODY}"
    nvim.keys("<F1><F1>")
    assert nvim.lines == [HEAD, "    size ="]
    nvim.keys("<F2>")
    assert nvim.lines == [HEAD, "    size = w * h  # 面积"]
    assert top_of_screen(nvim) == f"{HEAD}\n    {BODY}"
    assert len(service.requests) == 1
    nvim.keys("<Tab> + 0<Esc>:silent write<CR>")
    assert project.read("shapes.py") == f"{HEAD}\n    {BODY} + 0\n".replace("\n", "\r\n")
    nvim.keys("u<F5>")
    assert nvim.lines == [HEAD]
    assert not nvim.lua("return require('tenon.suggest').is_enabled()")


def test_a_suggestion_by_key_goes_when_it_no_longer_fits(nvim, service):
    def suggested():
        nvim.keys("<Esc>ggjdGo<F4>" if len(nvim.lines) > 1 else "o<F4>")
        await_screen(nvim, f"{HEAD}\n    return w * h")

    service.script("return w * h")
    suggested()
    nvim.keys("ret<Tab>!")
    assert nvim.lines == [HEAD, "    return w * h!"]
    suggested()
    nvim.keys("re<Cmd>set completeopt=menuone,noselect | call complete(5, ['read'])<CR>")
    assert nvim.api.funcs.pumvisible()
    nvim.keys("<Tab>")
    assert nvim.lines == [HEAD, "    return w * h"]
    suggested()
    nvim.keys("x<Tab>")
    assert nvim.lines == [HEAD, "    x   "]
    for keys in ("<F3>", "<Left>", "<C-o>"):
        suggested()
        nvim.keys(keys)
        await_screen(nvim, HEAD)
    nvim.keys("<Esc>")
    suggested()
    nvim.api.current.buffer[0] = "def size(w, h):"
    await_screen(nvim, "def size(w, h):")
    assert len(service.requests) == 1


def test_typing_on_cancels_and_a_late_answer_is_never_shown(nvim, project, service):
    project.configure(suggest={"enabled": True})
    release = threading.Event()
    service.script(Reply("stale()", fault="stall"), Reply("= 1", before=lambda: release.wait(30)))
    nvim.lua("vim.lsp.inline_completion.enable()")
    nvim.setup(autostart=True)
    nvim.keys("o")
    first = wait_for(lambda: service.requests, "the first request")[0]
    nvim.keys("x ")
    wait_for(lambda: first.hung_up and len(service.requests) == 2, "the next request")
    release.set()
    await_screen(nvim, f"{HEAD}\n    x = 1")

    # An answer that had left the server before the user typed.
    nvim.lua("""
      local client = require('tenon.server').client()
      client.request = function(_, _, _, handler) _G.answer = handler end
    """)
    nvim.keys("<F4>")
    wait_for(lambda: nvim.lua("return _G.answer ~= nil"), "the request")
    nvim.lua("vim.api.nvim_set_current_line('    y ') answer(nil, { items = { { insertText = 'stale' } } })")
    assert top_of_screen(nvim) == f"{HEAD}\n    y"
    nvim.keys("<Tab>")
    assert nvim.lines == [HEAD, "    y   "]


def test_an_older_neovim_is_told_why_there_are_none(nvim):
    nvim.lua("""
      local has = vim.fn.has
      vim.fn.has = function(feature) return feature == 'nvim-0.12' and 0 or has(feature) end
    """)
    nvim.keys("<F5>")
    assert "need Neovim 0.12" in nvim.api.command_output("messages")
    assert nvim.lua("return #vim.lsp.get_clients({ _uninitialized = true })") == 0
