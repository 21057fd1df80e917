import sysconfig
from pathlib import Path

import pytest

from support import Reply, call, done, edit, require, wait_for

SHAPES = "def area(w: int, h: int) -> int:\n    return w * h\n"
ROOM = 'from shapes import area\n\nprint("😀 面积", area(2, 3))\n'
HALL = "import shapes\r\n\r\nsize = shapes.area(4, 5)\r\n"

ENABLE = """
local name, cmd = ...
-- UTF-16 here and UTF-8 with Tenon, so that positions have to be converted.
local capabilities = { general = { positionEncodings = { 'utf-16' } } }
vim.lsp.config(name, { cmd = cmd, filetypes = { 'python' }, root_markers = { '.git' } })
vim.lsp.config(name, { capabilities = capabilities })
vim.lsp.enable(name)
"""
CHOOSE_FIX = """
vim.ui.select = function(items, options, choose)
  for _, item in ipairs(items) do
    if vim.startswith(item.action.title, 'Tenon: fix') then
      vim.g.chosen = item.action.title
      return choose(item)
    end
  end
end
"""


def enable(nvim, name, *arguments):
    program = require(str(Path(sysconfig.get_path("scripts"), name)))
    nvim.lua(ENABLE, name, [program, *arguments])


def start_tenon(nvim):
    nvim.setup(autostart=True)
    nvim.await_server()


def await_diagnostics(nvim):
    wait_for(lambda: nvim.lua("return #vim.diagnostic.get(0) > 0"), "a diagnostic")


def buffer_names(nvim):
    return {Path(one["name"]).name for one in nvim.api.funcs.getbufinfo()}


@pytest.fixture
def python_project(nvim, project):
    for name, text in {"shapes.py": SHAPES, "room.py": ROOM, "hall.py": HALL}.items():
        project.write(name, text)
    enable(nvim, "ty", "server")


def test_fix_is_offered_on_another_servers_diagnostic(nvim, project, service, python_project):
    project.write("a.py", 'print("😀", missing)\n')
    service.script(done(), done())
    nvim.open("a.py")
    await_diagnostics(nvim)
    start_tenon(nvim)
    nvim.lua(CHOOSE_FIX)
    nvim.keys("$hgra")
    nvim.finish()
    assert "missing" in nvim.api.vars["chosen"]
    assert "used when not defined" in service.last.text
    nvim.run(task="explain @problems")
    assert "a.py:1: error: Name `missing` used when not defined" in service.last.news


def test_new_errors_reach_the_model_once(nvim, project, service, python_project):
    project.configure(auto_approve=["read", "edit"])
    project.write("hidden.py", "old: int = 'old'\nnew: str = ''\n")
    service.script(
        edit("hidden.py", "new: str = ''", "new: str = 5"),
        edit("hidden.py", "new: str = 5", "# moved down\nnew: str = 5"),
        edit("shapes.py", "def area(w: int, h: int) -> int:", "def area(w: int, h: int, d: int) -> int:"),
        done(),
    )
    nvim.open("room.py")
    wait_for(lambda: nvim.lua("return #vim.lsp.get_clients({ name = 'ty' }) > 0"), "ty")
    nvim.run()
    _, in_hidden_file, repeated, in_other_file = (one.section("New Diagnostics") for one in service.requests)
    assert [line.split(" error: ")[0] for line in in_hidden_file] == ["hidden.py:2:"]
    assert repeated is None
    assert [line.split(" error: ")[0] for line in in_other_file] == ["hall.py:3:", "room.py:3:"]
    assert service.last.section("Neovim Open Tabs") is None
    assert nvim.eval("bufname()") == "room.py"


def test_broken_callers_in_closed_files_reach_the_model_and_leave_no_trace(nvim, service, python_project):
    nvim.command("set updatecount=200")  # Tests start Neovim without swap files.
    nvim.open("shapes.py")
    nvim.propose(edit("shapes.py", "h: int)", "h: int, depth: int)"), edit("shapes.py", "w * h", "0"))
    nvim.keys(":Tenon approve<CR>")
    nvim.await_event("approval_asked")  # The second edit keeps the turn going.
    assert buffer_names(nvim) >= {"hall.py", "room.py"}
    assert [nvim.api.funcs.buflisted(name) for name in ("shapes.py", "hall.py", "room.py")] == [1, 0, 0]
    swapped = [name for name in ("shapes.py", "hall.py", "room.py") if nvim.api.funcs.swapname(name)]
    assert swapped == ["shapes.py"]
    service.script(done(), done())
    nvim.keys(":Tenon reject<CR>")
    nvim.finish()
    news = [line for request in service.requests for line in request.section("New Diagnostics") or ()]
    assert [line.split(" error: ")[0] for line in news if "`depth`" in line] == ["hall.py:3:", "room.py:3:"]
    wait_for(lambda: not buffer_names(nvim) & {"hall.py", "room.py"}, "the callers to be closed")


def test_the_server_hears_of_an_undo_in_a_file_that_is_closed_again(nvim, project, python_project):
    project.configure(auto_approve=["read", "edit"])
    nvim.open("room.py")
    nvim.run(edit("shapes.py", "h: int)", "h: int, depth: int)"), done(), done())
    await_diagnostics(nvim)
    wait_for(lambda: "shapes.py" not in buffer_names(nvim), "the file to be closed")
    nvim.keys(":Tenon undo<CR>")
    wait_for(lambda: nvim.lua("return #vim.diagnostic.get(0) == 0"), "the error to go")


def test_the_agent_starts_the_language_server_and_only_its_own_error_is_new(nvim, project, service):
    project.configure(auto_approve=["read", "edit"])
    project.write("a.py", "value = 1\nold: int = 'old'\n\n\nprint(value)\n")
    enable(nvim, "ty", "server")
    project.write("shapes.py", SHAPES)
    start = call("find_references", path="shapes.py", line=1, symbol="area")  # An edit waits less long.
    service.script(start, edit("a.py", "value = 1", "other = 1"), call("list_files", path="."), done())
    nvim.run()
    news = [line for one in service.requests for line in one.section("New Diagnostics") or ()]
    assert news == ["a.py:5: error: Name `value` used when not defined [ty]"]


def test_a_file_loaded_for_the_agent_sets_no_option_until_it_is_shown(nvim, project, service, python_project):
    project.configure(auto_approve=["read", "edit"])
    nvim.command("set modeline")  # off for root
    write = call("write_to_file", path="new.py", content="# vim: set ignorecase shiftwidth=7 :\n")
    nvim.propose(write, call("execute_command", command="touch later"))  # The turn's end would close it.
    assert nvim.eval("[bufloaded('new.py'), &ignorecase]") == [1, 0]
    nvim.command("hide buffer new.py")
    assert nvim.eval("[&shiftwidth, &swapfile]") == [7, 1]


def test_a_server_that_pushes_its_diagnostics_is_heard(nvim, project, service):
    project.configure(auto_approve=["read", "edit"])
    project.write("a.py", "import os\n\nx = 1\n")
    enable(nvim, "pylsp")
    service.script(edit("a.py", "x = 1", "x = missing"), call("list_files", path="."), done())
    nvim.open("a.py")
    await_diagnostics(nvim)
    nvim.run()
    news = [line for one in service.requests for line in one.section("New Diagnostics") or ()]
    assert news == ["a.py:3: error: undefined name 'missing' [pyflakes]"]


def test_symbols_are_found_in_files_that_are_not_open(nvim, project, service, python_project):
    def move_the_definition():
        project.write("shapes.py", "import os\n" + SHAPES)

    project.write("notes.txt", "area\n")
    service.script(
        call("find_definition", path="room.py", line=3, symbol="area"),
        call("find_references", path="shapes.py", line=1, symbol="area"),
        Reply(call("find_definition", path="room.py", line=3, symbol="area"), before=move_the_definition),
        call("rename_symbol", path="room.py", line=3, symbol="print", new_name="say"),
        call("find_definition", path="notes.txt", line=1, symbol="area"),
        call("rename_symbol", path="notes.txt", line=1, symbol="area", new_name="surface"),
        done(),
    )
    nvim.run()
    definition, references, moved, refused, *unserved = (one.result.text for one in service.requests[1:])
    assert definition.startswith("shapes.py:1: def area(w: int, h: int) -> int:\n1 | def area(")
    places = [line.split(": ")[0] for line in references.splitlines()]
    assert places == ["hall.py:3", "room.py:1", "room.py:3", "shapes.py:1"]
    assert moved.startswith("shapes.py:2: ")
    assert "cannot be renamed" in refused
    assert all("no language server" in text and "search_files" in text for text in unserved)
    assert "notes.txt" not in buffer_names(nvim)


def test_a_rename_across_three_files_is_reviewed_and_undone(nvim, project, service, python_project):
    def texts():
        return [project.read(name) for name in ("shapes.py", "room.py", "hall.py")]

    service.script(call("rename_symbol", path="room.py", line=3, symbol="area", new_name="surface"), done())
    nvim.open("room.py")
    nvim.keys(":Tenon rename it<CR>")
    nvim.await_event("approval_asked")
    assert "hall.py" in nvim.panel
    assert texts() == [SHAPES, ROOM, HALL]
    nvim.keys(":Tenon approve<CR>")
    nvim.finish()
    assert texts() == [text.replace("area", "surface") for text in (SHAPES, ROOM, HALL)]
    assert nvim.api.funcs.getbufline("room.py", 1) == ["from shapes import surface"]
    assert service.last.section("New Diagnostics") is None
    nvim.keys(":Tenon undo<CR>")
    wait_for(lambda: texts() == [SHAPES, ROOM, HALL], "the undo")
    assert nvim.api.funcs.getbufline("room.py", 1) == ["from shapes import area"]


def test_the_model_sees_the_users_buffers_and_no_others(nvim, project, service):
    project.configure(auto_approve=["read", "edit"])
    project.write("NOTES", "no filetype\n")
    project.write("hidden.txt", "")
    project.write("huge.log", ("x" * 1023 + "\n") * 21 * 1024)
    for name in ("huge.log", "hidden.txt", "NOTES"):
        nvim.open(name)
    nvim.keys(":help<CR>:new<CR>ifirst<CR>second<Esc>")
    unnamed = f"(unnamed {nvim.api.current.buffer.number})"
    service.script(edit(unnamed, "first", "1st"), done())
    nvim.keys("V:Tenon look<CR>")
    nvim.finish()
    opening = service.requests[0]
    assert opening.section("Neovim Visible Files") == [unnamed, "NOTES"]
    assert opening.section("Neovim Open Tabs") == ["hidden.txt", "NOTES", unnamed]
    assert 'lines="2-2">\nsecond\n</selection>' in opening.news
    assert service.last.section("Neovim Visible Files") is None
    assert nvim.lines == ["1st", "second"]
    assert not project.exists(unnamed)


def test_code_actions_are_for_the_text_just_typed_even_without_a_name(nvim, service):
    nvim.keys("ix<Esc>")
    start_tenon(nvim)
    nvim.lua("vim.ui.select = function(items) vim.g.offered = vim.inspect(items) end")
    nvim.keys("cc# tenon: add a greeting<Esc>gra")
    assert "add a greeting" in wait_for(lambda: nvim.api.vars.get("offered"), "the actions")


def test_checkhealth_reports_the_server_or_what_is_wrong(nvim, project, python_project):
    def report():
        nvim.command("silent checkhealth tenon")
        return "\n".join(wait_for(lambda: len(nvim.lines) > 5 and nvim.lines, "the report"))

    nvim.setup(cmd=["no-such-tenon"])
    assert "ERROR cannot run no-such-tenon" in report()
    nvim.command("bwipeout")
    nvim.setup(settings={"model": "some-model"})
    nvim.open("room.py")
    healthy = report()
    assert "Model: some-model (anthropic)" in healthy
    assert "Language servers for the agent: ty" in healthy
    assert "ERROR" not in healthy


def test_a_fix_is_offered_before_the_server_runs(nvim, service):
    nvim.open("early.txt", "wrogn\n")
    found = [{"lnum": 0, "col": 0, "end_col": 5, "message": "a misspelling"}]
    nvim.lua("vim.diagnostic.set(vim.api.nvim_create_namespace('lint'), 0, ...)", found)
    clients = "return vim.tbl_map(function(client) return client.name end, vim.lsp.get_clients())"
    assert wait_for(lambda: nvim.lua(clients)) == ["tenon-starter"]
    service.script(done())
    nvim.lua(CHOOSE_FIX)
    nvim.keys("gra")
    nvim.finish()
    assert "a misspelling" in service.last.text
    wait_for(lambda: nvim.lua(clients) == ["tenon"], "the stand-in to leave")
