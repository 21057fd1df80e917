import re
import threading

import pytest

from support import Reply, done, edit, wait_for

SHARED_NVIM = {"auto_approve": ["read", "edit"]}
KEYS = """
local suggest, next_edit = require('tenon.suggest'), require('tenon.next_edit')
vim.keymap.set({ 'n', 'i' }, '<Tab>', function()
  return (suggest.accept() or next_edit.accept()) and '' or '<Tab>'
end, { expr = true })
vim.keymap.set({ 'n', 'i' }, '<F3>', '<Plug>(tenon-next-edit-dismiss)')
vim.keymap.set({ 'n', 'i' }, '<F4>', '<Plug>(tenon-next-edit)')
require('tenon.server').ensure()
"""
# Counts requests, holds answers back while `held` is a list, and gives `ghost_text` in place of a model's.
TAP = """
local client = require('tenon.server').client()
_G.request = _G.request or client.request
_G.asked, _G.answered, _G.held, _G.ghost_text = 0, 0, nil, nil
client.request = function(self, method, params, handler, buf)
  if method == 'textDocument/inlineCompletion' then
    return true, vim.schedule(function() handler(nil, { items = { { insertText = ghost_text } } }) end)
  elseif method ~= 'tenon/nextEdit' then
    return request(self, method, params, handler, buf)
  end
  asked = asked + 1
  return request(self, method, params, function(err, result)
    answered = answered + 1
    local function deliver() handler(err, result) end
    if held then table.insert(held, deliver) else deliver() end
  end, buf)
end
"""
# Stands in for the part of nvim-cmp or blink.cmp that tells of its menu.
MENU_PLUGINS = """
local name, is_open, listeners = ..., false, {}
local function visible() return is_open end
local event = { on = function(_, kind, callback) listeners[kind] = callback end }
package.loaded[name] = name == 'cmp' and { visible = visible, event = event } or { is_menu_visible = visible }
function _G.set_menu(open)
  is_open = open
  if name == 'cmp' then return listeners[open and 'menu_opened' or 'menu_closed']() end
  vim.api.nvim_exec_autocmds('User', { pattern = open and 'BlinkCmpMenuOpen' or 'BlinkCmpMenuClose' })
end
"""
LABEL = "Tenon: accept next edit"
HINT = "Tenon: go to next edit"
COUNTS = "count = 1\nprint('😀é', count, count)\nshow(count)\n"
AREA = "def area(width):\n    total = width\n    log(total)\n    return total\n"


@pytest.fixture(autouse=True)
def ready(nvim, request, monkeypatch):
    """The server remembers dismissals by file, so each test has its own."""
    # The server keeps its list of the project's files for a while, so this must be there from the start.
    nvim.project.write("shut.py", "from opened import tally_up\n")
    nvim.lua(KEYS)
    wait_for(lambda: nvim.lua("return require('tenon.server').client() ~= nil"), "the server")
    nvim.lua(TAP)
    use_model(nvim, False)
    nvim.command("Tenon suggest on")
    monkeypatch.setattr(nvim, "file", f"{abs(hash(request.node.name))}.py", raising=False)


def use_model(nvim, on):
    nvim.lua("require('tenon.server').configure({ suggest = { next_edit = ... } })", on)


def await_no_offer(nvim):
    wait_for(lambda: LABEL not in nvim.screen and HINT not in nvim.screen, "the offer to go")


def outwait_pauses(nvim):
    """A timer fires after those that were set before it for a shorter time."""
    nvim.lua("_G.waited = false; vim.defer_fn(function() waited = true end, 500)")
    wait_for(lambda: nvim.lua("return waited and asked == answered"), "the timer")


def open_file(nvim, name, content, options=""):
    """The server must have the text before its first change, and a test types at once."""
    nvim.project.write(name, content)
    nvim.command(f"edit {options} {name}")
    nvim.lua("require('tenon.server.documents').flush()")


def rename(nvim, content=COUNTS, label=LABEL):
    open_file(nvim, nvim.file, content)
    nvim.keys("ciwitems<Esc>")
    nvim.see(label)


@pytest.mark.parametrize(("ending", "last"), [("\n", "\n"), ("\r\n", "\r\n"), ("\n", "")])
def test_one_key_takes_each_use_and_each_acceptance_is_an_undo_step(nvim, ending, last):
    before = COUNTS.rstrip().replace("\n", ending) + last
    rename(nvim, before)
    nvim.see("count items, count items)")
    nvim.keys("<Tab>")
    nvim.see("show(count items)")
    nvim.keys("<Tab>:setlocal nofixendofline | silent write<CR>")
    assert nvim.disk(nvim.file) == before.replace("count", "items").encode()
    await_no_offer(nvim)
    nvim.keys("u")
    assert nvim.lines == ["items = 1", "print('😀é', items, items)", "show(count)"]
    nvim.keys("u")
    assert nvim.lines == COUNTS.replace("count", "items", 1).splitlines()


def test_in_insert_mode_typing_goes_on_at_the_edit_in_a_step_of_its_own(nvim):
    open_file(nvim, nvim.file, "count = 1\ntotal = count\n")
    nvim.keys("ciwitems")
    nvim.see("total = count items")
    nvim.lua("_G.ghost_text = 'GHOST'")
    nvim.keys("<Tab>")
    outwait_pauses(nvim)
    assert "GHOST" not in nvim.screen
    nvim.keys(" + 1<Esc>")
    for second in ("total = items + 1", "total = items", "total = count"):
        assert nvim.lines == ["items = 1", second]
        nvim.keys("u")
    assert nvim.lines == ["count = 1", "total = count"]


def test_ghost_text_and_the_menu_come_first(nvim):
    rename(nvim)
    nvim.lua("_G.ghost_text = 'GHOST'")
    nvim.keys("A")
    nvim.see("GHOST")
    await_no_offer(nvim)
    assert not nvim.lua("return require('tenon.next_edit').accept()")
    nvim.lua("_G.ghost_text = nil; require('tenon.suggest').dismiss()")
    nvim.see(LABEL)
    nvim.keys("<Esc>v")
    await_no_offer(nvim)

    nvim.keys("<Esc>u")
    nvim.keys("ciwtally<Cmd>set completeopt=menuone,noselect | call complete(1, ['tally_ho'])<CR>")
    outwait_pauses(nvim)
    assert nvim.api.funcs.pumvisible() and LABEL not in nvim.screen
    assert not nvim.lua("return require('tenon.next_edit').accept()")
    nvim.keys("<C-e>")
    nvim.see("count tally")


@pytest.mark.parametrize("plugin", ["cmp", "blink.cmp"])
def test_a_plugins_menu_comes_first(nvim, plugin):
    nvim.lua(MENU_PLUGINS, plugin)
    try:
        rename(nvim)
        nvim.lua("set_menu(true)")
        await_no_offer(nvim)
        assert not nvim.lua("return require('tenon.next_edit').accept()")
        nvim.lua("set_menu(false)")
        nvim.see(LABEL)
    finally:
        nvim.lua("package.loaded[...] = nil", plugin)


def test_tab_indents_at_the_start_of_a_line(nvim):
    open_file(nvim, nvim.file, "count = 1\nshow(count)\n")
    nvim.keys("ciwitems<End><CR>")
    outwait_pauses(nvim)
    nvim.keys("<Tab>")
    assert nvim.lines == ["items = 1", "    ", "show(count)"]


def test_a_far_offer_is_a_hint_in_the_current_window_only(nvim):
    open_file(nvim, nvim.file, "count = 1\n" + "pass\n" * 200 + "show(count)\n")
    nvim.command("vsplit")
    nvim.keys("ciwitems<Esc>")
    nvim.see(f"↓ {HINT}, line 202")
    assert nvim.screen.count(HINT) == 1 and LABEL not in nvim.screen
    nvim.keys("<Tab>")
    nvim.see("show(count items)")
    assert "line 202" not in nvim.screen and nvim.eval("line('.', win_getid(2))") == 1
    nvim.keys("<C-o>")
    nvim.see("line 202")
    nvim.keys("<C-w>l<Tab><Tab>")
    assert nvim.lines[-1] == "show(items)"


@pytest.mark.parametrize("hide", ["2,3fold", "setlocal nowrap"])
def test_what_is_folded_or_beyond_the_edge_is_shown_before_it_is_made(nvim, hide):
    line = f"show({'1, ' * 80}count)"
    rename(nvim, f"count = 1\n{line}\npass\n")
    nvim.command(hide)
    nvim.keys("j")
    nvim.see("line 2")
    assert LABEL not in nvim.screen
    nvim.keys("<Tab>")
    nvim.see("count items")
    assert nvim.lines[1] == line


def test_an_offer_in_another_file_is_reached_and_left_unsaved(nvim):
    open_file(nvim, "other.py", "print(count)\n")
    rename(nvim, "count = 1\n", HINT)
    nvim.see("in other.py, line 1")
    nvim.keys("<Tab>")
    nvim.see("print(count items)")
    nvim.keys("<Tab>")
    assert nvim.lines == ["print(items)"] and nvim.disk("other.py") == b"print(count)\n"


def test_an_offer_in_a_closed_file_is_reached(nvim):
    open_file(nvim, "opened.py", "def tally_up():\n    pass\n")
    nvim.keys("wciwadd_up<Esc>")
    nvim.see(f"{HINT} in shut.py, line 1")
    nvim.keys("<Tab><Tab>")
    assert nvim.lines == ["from opened import add_up"]


def test_at_a_caller_the_key_only_goes_to_where_the_argument_belongs(nvim):
    open_file(nvim, nvim.file, "def volume(width):\n    pass\n\n\nvolume(1)\nvolume(2)\n")
    nvim.keys("f)i, depth<Esc>")
    nvim.see(f"volume(1)  {HINT}: volume needs depth")
    nvim.keys("<Tab><F4>")
    nvim.see("volume(1)  Tenon: volume needs depth")  # The key has nowhere left to go.
    nvim.keys("i, 7<Esc>")
    nvim.see(f"volume(2)  {HINT}")
    assert nvim.lines[-2:] == ["volume(1, 7)", "volume(2)"]


def test_an_offer_outlives_a_save_but_no_change(nvim):
    rename(nvim)
    nvim.keys(":silent write<CR>j")
    outwait_pauses(nvim)
    assert LABEL in nvim.screen
    assert not nvim.lua("vim.fn.append(0, 'new') return require('tenon.next_edit').accept()")


def test_a_change_between_the_key_and_its_work_stops_it(nvim):
    rename(nvim)
    nvim.keys("j")
    assert nvim.lua("local acted = require('tenon.next_edit').accept() vim.fn.setline(3, 'x') return acted")
    nvim.keys("")
    assert nvim.lines == ["items = 1", "print('😀é', count, count)", "x"]


def test_an_answer_for_an_older_text_of_another_file_is_dropped(nvim):
    open_file(nvim, "late.py", "print(count)\n")
    open_file(nvim, nvim.file, "count = 1\n")
    nvim.lua("_G.held = {}")
    nvim.keys("ciwitems<Esc>")
    wait_for(lambda: nvim.lua("return #held > 0"), "the answer")
    nvim.lua("vim.fn.setbufline('late.py', 1, 'other(things)') held[#held]()")
    outwait_pauses(nvim)
    assert LABEL not in nvim.screen


def test_a_dismissed_offer_does_not_return(nvim):
    rename(nvim)
    nvim.keys("<F3>")
    await_no_offer(nvim)
    nvim.keys("<F4>")
    nvim.see("show(count items)")
    assert "count items, " not in nvim.screen


def test_with_suggestions_off_only_a_key_asks(nvim):
    rename(nvim)
    nvim.command("Tenon suggest off")
    await_no_offer(nvim)
    nvim.lua("_G.asked, _G.answered = 0, 0")
    nvim.keys("u")
    nvim.keys("ciwtally<Esc>")
    outwait_pauses(nvim)
    assert nvim.lua("return asked") == 0 and LABEL not in nvim.screen
    nvim.command("Tenon next-edit")
    nvim.see("count tally, count tally")
    nvim.keys("<F4>")
    nvim.see("show(count tally)")


def test_the_agents_edit_asks_for_nothing(nvim):
    open_file(nvim, nvim.file, COUNTS)
    nvim.run(edit(nvim.file, "count = 1", "items = 1"), done())
    outwait_pauses(nvim)
    assert nvim.lines[0] == "items = 1" and nvim.lua("return asked") == 0


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("    log(total)\n", "    log(total)\n    log('面积')\n"),
        ("    log(total)\n", ""),
        ("    log(total)\n", "    if total:\n        log(total)\n"),
    ],
)
def test_a_models_offer_adds_and_removes_lines(nvim, ending, old, new):
    use_model(nvim, True)
    open_file(nvim, nvim.file, AREA.replace("\n", ending), "++fileformat=mac" * (ending == "\r"))
    wanted = AREA.replace("(width)", "(width, h)").replace(old, new)
    nvim.service.script(wanted, wanted)
    nvim.keys("f)i, h<Esc>")
    nvim.see(LABEL)
    assert all(line in nvim.screen for line in new.splitlines() if line.isascii())
    nvim.keys("<Tab>:silent write<CR>")
    assert nvim.disk(nvim.file) == wanted.replace("\n", ending).encode()
    outwait_pauses(nvim)


def test_typing_cancels_the_request_and_a_save_does_not_lose_it(nvim):
    use_model(nvim, True)
    open_file(nvim, nvim.file, AREA)
    release, sent = threading.Event(), len(nvim.service.requests)
    wanted = AREA.replace("(width)", "(width, hi)").replace("= width", "= width * hi")
    stalled = Reply("stale", fault="stall")
    nvim.service.script(stalled, Reply(wanted, before=lambda: release.wait(30)), wanted)
    nvim.keys("f)i, h")
    first = wait_for(lambda: nvim.service.requests[sent:], "the request")[0]
    nvim.keys("i<Esc>")
    wait_for(lambda: first.hung_up and nvim.service.requests[sent + 1 :], "the next request")
    nvim.keys(":silent write<CR>")
    nvim.see("total = width * hi")
    release.set()


def test_an_offer_is_not_made_where_bytes_would_be_lost(nvim):
    open_file(nvim, nvim.file, b"count = 1\nshow('\xe9\xe9', count, 2)\n", "++binary")
    nvim.keys("ciwitems<Esc>")
    outwait_pauses(nvim)
    nvim.keys("<Tab><Tab>:silent write<CR>")
    assert nvim.disk(nvim.file) == b"items = 1\nshow('\xe9\xe9', count, 2)\n"


@pytest.mark.parametrize("keys", ["Ax", "ox<CR><BS>y", "A co<C-n><C-n><C-p>u", "ddu"])
def test_typing_never_reads_the_whole_buffer(nvim, keys):
    nvim.command("Tenon suggest off")
    open_file(nvim, nvim.file, COUNTS + "colour = 2\n")
    outwait_pauses(nvim)
    nvim.lua("""
      local text = require('tenon.buffer.text')
      _G.lines_of, _G.reads = lines_of or text.lines, 0
      text.lines = function(buf) reads = reads + 1 return lines_of(buf) end
    """)
    for key in [*re.findall("<.*?>|dd|.", keys), "<Esc>"]:
        nvim.keys(key)
        nvim.lua("require('tenon.server.documents').flush()")
    assert nvim.lua("return reads") == 0
