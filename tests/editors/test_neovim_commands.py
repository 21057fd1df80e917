"""The subcommands that a plain task does not need, and two tasks at once."""

import json
import sys
import time
from pathlib import Path

from support import call, done, edit, wait_for

SHARED_NVIM = {}
WEATHER = Path(__file__).parents[2] / "examples" / "weather_server.py"


def test_stop_ends_one_background_command_or_all(nvim):
    nvim.start(*[call("execute_command", command="sleep 300", background=True)] * 2, done())
    for _ in range(2):
        nvim.await_event("approval_asked")
        nvim.command("Tenon approve")
    nvim.finish()
    assert nvim.status == "Tenon: done · 2 in the background"
    nvim.command("Tenon stop 1")
    nvim.see("Tenon: done · 1 in the background")
    nvim.command("Tenon stop")
    wait_for(lambda: nvim.status == "Tenon: done")
    nvim.command("Tenon stop")
    nvim.see("No background command is running.")


def test_approving_for_the_folder_outlasts_the_task(nvim):
    command = call("execute_command", command="mkdir -p made")
    nvim.propose(command, done())
    nvim.command("Tenon approve folder")
    nvim.finish()
    nvim.command("Tenon new")
    assert not nvim.run(command, done()).is_error


def test_a_model_is_chosen_from_a_list(nvim):
    nvim.lua("""
        vim.ui.select = function(items, options, choose)
          vim.g.offered = vim.tbl_map(options.format_item, items)
          choose(items[#items])
        end
    """)
    nvim.command("Tenon model")
    offered = wait_for(lambda: nvim.api.vars.get("offered"), "the list")
    assert [name.endswith("(in use)") for name in offered].count(True) == 1
    nvim.run(done())
    assert nvim.service.last.body["model"] == offered[-1]


def test_an_answer_goes_to_the_task_whose_edit_is_in_front_of_the_user(nvim):
    nvim.project.write("other.txt", "other\n")
    nvim.open("first.txt", "first\n")
    nvim.propose(edit("first.txt", "first", "1st"))
    nvim.service.script(call("execute_command", command="touch ran"))
    nvim.start_aside("run it")
    nvim.await_event("approval_asked")
    assert nvim.status == "Tenon: approve? · another task waits in :Tenon history"
    nvim.service.script(edit("other.txt", "other", "2nd"))
    nvim.start_aside("edit it")
    nvim.await_event("approval_asked")

    def reopen(title):
        nvim.choose(title)
        nvim.command("Tenon history")
        nvim.see(f"> {title}")

    reopen("edit it")
    nvim.service.script(done(), done(), done())
    nvim.keys("<C-w>l\\a")
    nvim.finish()
    assert (nvim.disk("first.txt"), nvim.disk("other.txt")) == (b"first\n", b"2nd\n")

    reopen("run it")
    nvim.keys("<C-w>h:Tenon approve<CR>")
    nvim.finish()
    assert nvim.disk("first.txt") == b"1st\n"
    assert not nvim.project.exists("ran")
    nvim.keys(":Tenon reject<CR>")
    assert nvim.finish().is_error


def test_any_character_in_a_todo_stays_text_in_the_status_line(nvim):
    nvim.run(call("update_todos", todos="- [ ] a\0b %{1+1} %#Error#"), done())
    nvim.see(" %{1+1} %#Error#")
    assert nvim.eval("getwinvar(bufwinid('tenon://task'), '&statusline')").startswith("0/1 done · a")


def test_mcp_lists_the_example_server_whose_tool_then_runs(nvim):
    servers = {"weather": {"command": sys.executable, "args": [str(WEATHER)]}}
    (nvim.project.home / "mcp.json").write_text(json.dumps({"mcpServers": servers}))

    def listed_as_ready():  # On a busy machine it is still starting at first.
        nvim.command("Tenon mcp")
        nvim.see("weather: ")
        time.sleep(0.5)
        return "Tools: get_weather" in nvim.screen

    wait_for(listed_as_ready, "the server")
    ask = call(
        "use_mcp_tool", server_name="weather", tool_name="get_weather", arguments={"location": "Tokyo"}
    )
    nvim.propose(ask, done())
    nvim.see("Tokyo")
    nvim.command("Tenon approve")
    assert "22 degrees" in nvim.finish().text
