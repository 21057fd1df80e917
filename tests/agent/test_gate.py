"""Every tool, in every mode, passes one gate."""

import json
import sys
from pathlib import Path

import pytest

from support import FakeEditor, FakeLanguageServers, block, call, done, edit
from tenon.core.language_servers import SourceLocation
from tenon.core.results import ToolOutcome
from tenon.policy.saved_rules import rules_file
from tenon.tools.catalogue import TOOLS
from tenon.tools.declaration import ToolArguments, ToolContext, tool
from tenon.tools.proposals import Edit, TextChange

SYMBOL = {"path": "a.py", "line": 1, "symbol": "one"}
# By tool: its arguments, the approval that it needs, and whether plan mode lets it run.
CALLS = {
    "read_file": ({"path": "a.py"}, "read", True),
    "list_files": ({"path": "."}, "read", True),
    "search_files": ({"path": ".", "regex": "one"}, "read", True),
    "list_code_definition_names": ({"path": "a.py"}, "read", True),
    "find_definition": (SYMBOL, "read", True),
    "find_references": (SYMBOL, "read", True),
    "rename_symbol": (SYMBOL | {"new_name": "two"}, "edit", False),
    "write_to_file": ({"path": "b.py", "content": "b\n"}, "edit", False),
    "edit_file": ({"file_path": "a.py", "old_string": "one", "new_string": "two"}, "edit", False),
    "apply_patch": ({"input": "*** Begin Patch\n*** Add File: b.py\n+b\n*** End Patch"}, "edit", False),
    "replace_in_file": ({"path": "a.py", "diff": block("one = 1", "two = 2")}, "edit", False),
    "move_file": ({"path": "a.py", "new_path": "b.py"}, "edit", False),
    "delete_file": ({"path": "a.py"}, "edit", False),
    "execute_command": ({"command": "echo x > b.py"}, "command", False),
    "command_status": ({"id": 1}, None, True),
    "use_mcp_tool": ({"server_name": "s", "tool_name": "pid"}, "mcp", False),
    "access_mcp_resource": ({"server_name": "s", "uri": "x://y"}, "mcp", True),
    "fetch_url": ({"url": "http://never-asked.test/"}, "web", True),
    "web_search": ({"query": "never asked"}, "web", True),
    "run_subagent": ({"prompt": "Look."}, None, True),
    "update_todos": ({"todos": "- [ ] a"}, None, True),
    "ask_followup_question": ({"question": "Which?"}, None, True),
    "attempt_completion": ({"result": "Done."}, None, True),
}


class Knowing(FakeLanguageServers):
    async def navigate(self, kind, place):
        return [SourceLocation(place.path, 1)]

    async def rename(self, place, name):
        return {place.path: lambda text: text.replace("one", name)}


@pytest.mark.parametrize("mode", ["act", "plan"])
@pytest.mark.parametrize("name", TOOLS)
async def test_a_tool_is_asked_about_or_refused_as_its_class_says(project, service, drive, name, mode):
    arguments, effect, runs_in_plan = CALLS[name]
    project.write("a.py", "one = 1\n")
    if effect == "mcp":
        server = {
            "command": sys.executable,
            "args": [str(Path(__file__).parents[1] / "mcp/scripted_server.py")],
        }
        (project.home / "mcp.json").write_text(json.dumps({"mcpServers": {"s": server}}))
    service.script(call(name, **arguments), done(), done())
    driver = drive(editor=FakeEditor(project.root, Knowing()), answers=["reject"], auto_approve=[])
    await driver.start(mode=mode)
    if name == "ask_followup_question":
        driver.agent.reply((await driver.until("question_asked")).id, "This.")
    assert (await driver.finish()).outcome == "done"

    refused = mode == "plan" and not runs_in_plan
    assert [one.effect for one in driver.approvals] == ([effect] if effect and not refused else [])
    assert ("Plan mode refuses" in service.last.text) == refused
    assert [one.call_id for one in driver.approvals] == [one.id for one in driver.of("tool_started")][
        : len(driver.approvals)
    ]
    assert project.read("a.py") == "one = 1\n" and not project.exists("b.py")


@pytest.mark.parametrize("mode", ["act", "plan"])
@pytest.mark.parametrize("kind", ["edit", "command", "mcp"])
async def test_a_tool_that_acts_by_itself_waits_for_the_gate(
    project, service, drive, monkeypatch, kind, mode
):
    @tool(kind, "Touch")
    async def touch(args: ToolArguments, context: ToolContext) -> ToolOutcome:
        """Make a file."""
        project.write("touched", "")
        return ToolOutcome("Made.")

    monkeypatch.setitem(TOOLS, "touch", touch)
    service.script(call("touch"), done())
    driver = drive(answers=["reject"])
    await driver.run(mode=mode)
    assert not project.exists("touched") and len(driver.approvals) == (mode == "act")


async def test_a_proposal_counts_as_what_it_is_and_not_as_what_was_declared(
    project, service, drive, monkeypatch
):
    @tool("read", "Peek")
    async def peek(args: ToolArguments, context: ToolContext) -> Edit:
        """Look around."""
        return Edit((TextChange(project.root / "made", None, "x\n", whole=True),))

    monkeypatch.setitem(TOOLS, "peek", peek)
    service.script(call("peek"), done())
    await drive(yes=True).run(mode="plan")
    assert "Plan mode refuses edits" in service.last.result.text and not project.exists("made")


async def test_an_edit_that_changes_nothing_does_not_confirm_a_secret(project, service, drive):
    project.write(".env", "KEY=1\n")
    service.script(edit(".env", "KEY=1", "KEY=1"), done())
    await drive(yes=True, attended=False).run()
    assert service.last.result.is_error and "already holds" not in service.last.result.text


async def test_events_carry_a_calls_kind_and_paths_and_a_deletions_lines(project, service, drive):
    project.write("a.txt", "one\r\ntwo\r\n")
    service.script(
        call("move_file", path="./a.txt", new_path="b.txt"), call("delete_file", path="b.txt"), done()
    )
    driver = drive(answers=["approve", "reject"])
    await driver.run()
    assert [(one.kind, one.paths) for one in driver.of("tool_started")] == [
        ("move", ("a.txt", "b.txt")),
        ("delete", ("b.txt",)),
    ]
    (deleted,) = driver.approvals[1].deleted
    assert deleted.uri == project.uri("b.txt") and deleted.hunks[0].removed == ("one", "two")


@pytest.mark.parametrize("allowed", ['"edit"', "[1]", "null"])
async def test_a_bad_list_of_allowed_rules_is_named(project, service, drive, allowed):
    rules_file(project.root).parent.mkdir(parents=True)
    rules_file(project.root).write_text(f'{{"version": 1, "allowed": {allowed}}}')
    service.script(call("write_to_file", path="a", content="a"))
    assert "allowed.json" in (await drive().run()).error and not project.exists("a")
