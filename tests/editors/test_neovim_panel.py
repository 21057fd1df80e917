"""How the panel draws calls, code and tables, and the keys in it."""

import threading

import pytest

from support import Reply, call, done, wait_for

SHARED_NVIM = {"auto_approve": ["read", "command"]}
TABLE = """Compare:

| Name | What it does |
|---|:--|
| `parse` | Reads a duration such as 1h30m from text, and gives the number of seconds that it stands for |
| **宽** | a \\| b |

After it.
"""


@pytest.fixture(autouse=True)
def small_screen(nvim):
    nvim.command("set columns=80 lines=24")


def test_a_command_that_fails_gets_no_tick_and_keeps_its_code_in_view(nvim):
    long = "echo " + "word " * 30 + "; exit 3"
    nvim.run(call("execute_command", command="true"), call("execute_command", command=long), done())
    nvim.see("✗ exit code 3 · ")
    assert nvim.panel.count("✓") == 1


def test_code_fences_have_syntax_colours_with_or_without_a_parser(nvim):
    nvim.run("```python\nreturn 'x'\n```\n\n```nonesuch\nplain\n```\n\n```lua\nlocal a = 1")
    assert nvim.colours("return") == ["pythonStatement"]
    assert "@keyword" in nvim.colours("local")
    assert nvim.colours("plain") == ["TenonCode"]


def test_a_table_is_laid_out_for_the_width_of_the_panel(nvim):
    def table():
        return [row for row in nvim.panel.splitlines() if "│" in row]

    nvim.run(TABLE)
    assert table() == [
        "Name  │ What it does",
        "parse │ Reads a duration such as 1h30m from text, and gives the number of",
        "      │ seconds that it stands for",
        "宽    │ a | b",
    ]
    nvim.command("set columns=40 | doautocmd WinResized")
    wait_for(lambda: len(table()) > 4, "the narrow table")
    assert max(map(len, table())) <= 40 and "After it." in nvim.panel


def test_gf_opens_the_file_beside_the_panel(nvim):
    nvim.project.write("src/far.txt", "one\ntwo\nthree\n")
    nvim.run(done("See `src/far.txt:3` now."))
    nvim.keys("<C-w>j/far<CR>gF")
    assert nvim.eval("[bufname(), line('.')]") == ["src/far.txt", 3]
    assert "See src/far.txt:3 now." in nvim.screen


def test_up_and_down_go_through_earlier_messages(nvim):
    nvim.run(done(), task="the first")
    nvim.service.script(done())
    nvim.keys(":Tenon chat<CR>two<C-j>lines<CR>")
    nvim.finish()
    nvim.keys("/cost<CR>")
    nvim.see("Whole task:")
    nvim.keys("half")
    for key, lines in [
        ("<Up>", ["/cost"]),
        ("<Up>", ["two", "lines"]),
        ("<Up>", ["the first"]),
        ("<Down><Down><Down>", ["half"]),
    ]:
        nvim.keys(key)
        assert nvim.lines == lines
    nvim.keys("<C-u>")


def test_slash_commands_complete_with_descriptions_and_work(nvim):
    nvim.project.write(
        ".claude/commands/tidy.md", "---\ndescription: Sweeps the floor\n---\nTidy $ARGUMENTS."
    )
    nvim.keys(":Tenon chat<CR>/co")
    for words in ("Shorten the context", "tokens and cost", "Show the rules"):
        nvim.see(words)
    nvim.keys("<C-u>/tid")
    nvim.see("Sweeps the floor")
    nvim.service.script(done(), "A summary.")
    nvim.keys("y up<CR>")
    nvim.finish()
    assert "Tidy up." in nvim.service.last.text
    nvim.keys("/compact the broom<CR>")
    nvim.finish()
    assert "the broom" in nvim.service.last.text
    nvim.keys("/context<CR>")
    wait_for(lambda: "tidy.md" in nvim.panel, "the report")
    nvim.choose("/tidy")
    nvim.keys("/new<CR>/resume<CR>")
    wait_for(lambda: nvim.api.vars.get("offered") and "> /tidy up" in nvim.panel, "the task")
    assert nvim.api.funcs.getcompletion("Tenon /rew", "cmdline") == ["/rewind"]


def test_subagents_overlap_stay_folded_and_open_on_demand(nvim):
    nvim.project.write("notes.txt", "x\n")
    go_on = threading.Event()

    def reply(request):
        if "Slow job" not in request.text:
            return "Quick findings."
        if not request.results:
            return call("read_file", path="notes.txt")
        return Reply("Slow findings.", before=lambda: go_on.wait(60))

    jobs = [call("run_subagent", prompt=f"{pace} job") for pace in ("Slow", "Quick")]
    nvim.start(jobs, reply, reply, reply, done("Both are back."), task="delegate")
    try:
        wait_for(lambda: "Quick findings." in nvim.panel and "notes.txt" in nvim.panel, "the quick one")
        rows = [row for row in nvim.panel.splitlines() if " job" in row]
        assert [(row[0], "Quick" in row) for row in rows] == [("✓", True), ("•", False)]
        assert "Quick findings." not in nvim.screen
        nvim.keys("<C-w>j/Slow job<CR><CR>")
        nvim.see("leaves this subagent")
        assert "> Slow job" in nvim.panel and "delegate" not in nvim.panel
    finally:
        go_on.set()
    nvim.see("Slow findings.")
    nvim.finish()
    nvim.keys("<BS>")
    nvim.see("Both are back.")
    assert nvim.panel.count("✓") == 2 and "•" not in nvim.panel

    nvim.keys("/Quick job<CR><CR>")
    nvim.see("leaves this subagent")
    nvim.run(done(), task="and now")
    assert "delegate" in nvim.service.last.text
    wait_for(lambda: nvim.panel.count("> and now") == 1 and "> delegate" in nvim.panel, "the task")


def test_a_subagents_approval_is_answered_in_its_own_view(nvim):
    write = call("write_to_file", path="by_child.txt", content="x\n")
    nvim.propose(call("run_subagent", prompt="Write it", agent="general"), write, "Written.", done())
    nvim.keys("<C-w>jgg/• .*Write it<CR><CR>")
    nvim.see("leaves this subagent")
    assert "Approve?" in nvim.screen and "Its task waits" not in nvim.screen
    assert nvim.status == "Tenon: subagent · approve?"
    nvim.keys("\\a")
    nvim.finish()
    assert nvim.project.exists("by_child.txt")


def test_a_redraw_keeps_the_plugins_own_notices_in_their_place(nvim):
    nvim.run(done("First."))
    nvim.lua("require('tenon.core.events').notice('Only here.')")
    nvim.run(done("Second."))
    before = nvim.panel
    for _ in range(2):
        nvim.lua("require('tenon.server').await('tenon/history', { taskId = require('tenon.task').id })")
        assert nvim.panel == before and "Only here." in before
    nvim.command("Tenon new")
    assert "Only here." not in nvim.panel
