"""Drives `tenon acp` with the SDK's own client."""

import asyncio
import base64
import io
import json
import subprocess
import sys
from pathlib import Path

import acp
import pytest
from acp import schema
from PIL import Image

from support import TENON, Reply, Think, call, done, edit, eventually


def embedded(uri, text):
    resource = schema.TextResourceContents(uri=uri, text=text)
    return schema.EmbeddedResourceContentBlock(type="resource", resource=resource)


async def test_unsaved_text_is_edited_typing_is_kept_and_undo_takes_only_the_edit(project, service, connect):
    project.write("a.txt", "one\n-\n-\nsaved\n")
    editor = await connect()
    editor.buffers["a.txt"] = "one\n-\n-\nunsaved\n"
    editor.choose = lambda: (editor.buffers.update({"a.txt": "one\n-\n-\nunsaved\ntyped\n"}), "approve")[1]
    service.script([Think("Hm."), call("read_file", path="a.txt")], edit("a.txt", "one", "two"), "Edited.")
    assert await editor.prompt() == "end_turn"
    assert editor.said == "Edited.\n\n> Changed 1 file: a.txt. No command ran after the last edit.\n\n"
    assert (
        "unsaved" in service.requests[1].result.text
        and editor.buffers["a.txt"] == "two\n-\n-\nunsaved\ntyped\n"
    )
    assert editor.asked[0].content[0].new_text == "two\n-\n-\nunsaved\n"
    started, diff = editor.of("tool_call")[1], editor.of("tool_call_update")[1].content[0]
    assert (started.kind, started.locations[0].path) == ("edit", str(project.root / "a.txt"))
    assert (diff.old_text[:3], diff.new_text[:3]) == ("one", "two")
    assert editor.of("agent_thought_chunk") and editor.of("usage_update")[-1].cost.amount
    await editor.prompt("/undo")
    assert editor.buffers["a.txt"] == "one\n-\n-\nunsaved\ntyped\n"


@pytest.mark.parametrize("files", [True, False])
async def test_no_encoding_is_damaged_and_a_stale_buffer_hides_no_newer_file(
    project, service, connect, files
):
    encodings = ("utf-16", "utf-8-sig", "cp1252")
    for encoding in encodings:
        project.write(encoding, "one\r\nDie Größe für alle\r\n".encode(encoding))
    project.write("b", "old\n")
    editor = await connect(files)
    editor.buffers["b"] = "old\n"
    edits = [edit(name, "one", "two") for name in encodings]
    read = call("read_file", path="b")
    service.script([*edits, read], [call("execute_command", command="echo new > b"), read], done())
    await editor.prompt()
    assert all(
        (project.root / one).read_bytes() == "two\r\nDie Größe für alle\r\n".encode(one) for one in encodings
    )
    assert "new" in service.last.results[-1].text


async def test_a_task_from_the_terminal_is_listed_replayed_and_goes_on_in_its_mode(project, service, connect):
    service.script(call("update_todos", todos="- [x] look"), "The plan.", done())
    project.tenon("run", "--plan", "Plan it.")
    editor = await connect()
    (listed,) = (await editor.agent.list_sessions(cwd=str(project.root))).sessions
    loaded = await editor.agent.load_session(
        cwd=str(project.root), session_id=listed.session_id, mcp_servers=[]
    )
    await eventually(lambda: editor.said == "The plan.")
    assert (listed.title, loaded.modes.current_mode_id) == ("Plan it.", "plan")
    assert (
        editor.of("user_message_chunk")[0].content.text == "Plan it."
        and editor.of("plan")[0].entries[0].status == "completed"
    )
    editor.id = listed.session_id
    await editor.agent.set_session_mode(session_id=editor.id, mode_id="act")
    await editor.agent.set_config_option(session_id=editor.id, config_id="model", value="other")
    await editor.prompt("Go on.")
    assert (
        "The plan." in service.last.text
        and "Act:" in service.last.news
        and service.last.body["model"] == "other"
    )
    await editor.prompt("/rewind 2")
    assert "You can send this next:\nGo on." in editor.said
    await eventually(lambda: editor.of("available_commands_update"))
    assert {"undo", "rewind"} <= {
        one.name for one in editor.of("available_commands_update")[0].available_commands
    }


async def test_a_prompt_brings_images_links_and_text_but_no_secret(project, service, connect):
    Image.new("RGB", (2, 2)).save(picture := io.BytesIO(), "png")
    project.write("my notes.md", "linked\n")
    service.script(done())
    await (await connect()).prompt(
        "See",
        schema.ImageContentBlock(
            type="image", data=base64.b64encode(picture.getvalue()).decode(), mime_type="image/png"
        ),
        schema.ResourceContentBlock(type="resource_link", name="notes", uri=project.uri("my notes.md")),
        embedded(project.uri("a.py"), "embedded"),
        embedded(project.uri(".env"), "private"),
    )
    assert (
        "1 | linked" in service.last.text
        and "embedded" in service.last.text
        and "private" not in service.last.text
    )
    assert "image" in [block["type"] for block in service.last.messages[0]["content"]]


async def test_a_question_is_answered_by_the_next_prompt_and_a_cancel_ends_a_command(
    project, service, connect
):
    question = call("ask_followup_question", question="Which?", options=["Oak", "Elm"])
    service.script(question, Reply(call("execute_command", command="echo begun; sleep 60")))
    editor = await connect()
    assert await editor.prompt() == "end_turn" and "2. Elm" in editor.said
    turn = asyncio.create_task(editor.prompt("2"))
    await eventually(lambda: "begun" in str(editor.of("tool_call_update")[-1:]))
    await editor.agent.cancel(session_id=editor.id)
    assert await turn == "cancelled" and "Elm" in service.last.result.text


async def test_the_clients_mcp_servers_join_and_a_rejection_holds(project, service, connect):
    editor = await connect()
    script = str(Path(__file__).parents[1] / "mcp/scripted_server.py")
    await editor.new(
        mcp_servers=[schema.McpServerStdio(name="s", command=sys.executable, args=[script], env=[])]
    )
    editor.choose = iter(["approve", "reject"]).__next__
    service.script(
        [call("use_mcp_tool", server_name="s", tool_name="pid"), call("execute_command", command="touch a")],
        done(),
    )
    await editor.prompt()
    assert [result.is_error for result in service.last.results] == [False, True] and not project.exists("a")


async def test_with_no_key_the_client_is_pointed_to_setup(connect):
    with pytest.raises(acp.RequestError, match="tenon setup") as refused:
        await (await connect(ANTHROPIC_API_KEY="")).prompt()
    assert refused.value.code == acp.RequestError.auth_required().code


def test_bad_messages_get_errors_and_nothing_else_is_printed(project):
    def request(method, **params):
        return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})

    lines = {
        "{broken": -32700,
        "[1]": -32600,
        '{"id": 1, "method": 5}': -32600,
        request("no/such"): -32601,
        request("session/new"): -32602,
        request("session/new", cwd="relative", mcpServers=[]): -32602,
        request("session/load", cwd=str(project.root), sessionId="../x", mcpServers=[]): -32002,
        request("session/prompt", sessionId="gone", prompt=[]): -32602,
    }
    with subprocess.Popen([TENON, "acp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as agent:
        for line, code in lines.items():
            print(line, file=agent.stdin, flush=True)
            assert json.loads(agent.stdout.readline())["error"]["code"] == code, line
        assert agent.communicate() == ("", None) and agent.returncode == 0


async def test_a_client_that_shows_output_only_in_terminals_gets_one(service, connect):
    editor = await connect(meta={"terminal_output": True})
    service.script(
        call("execute_command", command="echo one; echo two; exit 3", requires_approval=True), "Over."
    )
    await editor.prompt()
    (started,), updates = editor.of("tool_call"), editor.of("tool_call_update")
    terminal = started.field_meta["terminal_info"]["terminal_id"]
    assert started.content[-1].terminal_id == editor.asked[0].content[-1].terminal_id == terminal
    printed = "".join(one.field_meta["terminal_output"]["data"] for one in updates[:-1])
    assert printed.startswith("The model asks") and printed.endswith("\none\r\ntwo\r\nexit code 3")
    assert updates[-1].field_meta["terminal_exit"] == {"terminal_id": terminal, "exit_code": 3}
    assert updates[-1].status == "failed" and not any(one.content for one in updates)


@pytest.mark.parametrize("typing", ["", "typed\n"])
async def test_a_commands_change_outlasts_a_buffer_that_has_not_caught_up(project, service, connect, typing):
    project.write("a.txt", "old\n-\n-\nmiddle\n-\n-\n")
    editor = await connect()
    editor.buffers["a.txt"] = project.read("a.txt") + typing
    rename = call("execute_command", command="sed -i.b s/old/new/ a.txt && rm a.txt.b")
    service.script([rename, edit("a.txt", "middle", "edited")], done())
    await editor.prompt()
    assert project.read("a.txt") == "new\n-\n-\nedited\n-\n-\n" + typing


@pytest.mark.parametrize("is_loaded_again", [False, True])
async def test_a_running_prompt_is_answered_when_its_session_is_closed(service, connect, is_loaded_again):
    service.script(call("execute_command", command="echo begun; sleep 60"), done())
    editor = await connect()
    turn = asyncio.create_task(editor.prompt())
    await eventually(lambda: "begun" in str(editor.of("tool_call_update")[-1:]))
    if is_loaded_again:
        await editor.load(editor.id)
        assert len(editor.of("tool_call")) == 2 and not turn.done()
    await editor.agent.close_session(session_id=editor.id)
    assert await turn == "cancelled"
    await editor.load(editor.id)
    assert await editor.prompt() == "end_turn"


async def test_a_refusal_is_a_stop_reason_and_its_cause_is_shown(service, connect):
    service.script(Reply("No.", stop="refusal"))
    editor = await connect()
    assert await editor.prompt() == "refusal"
    await eventually(lambda: "A scripted explanation." in editor.said)


async def test_a_thread_is_renamed_and_deleted_and_a_rewound_attachment_goes_again(project, service, connect):
    editor = await connect()
    service.script(done(), done())
    await editor.prompt("First", embedded("file:///notes.txt", "attached words"))
    await editor.prompt("/rewind 1")
    await editor.prompt("Again")
    assert "attached words" in service.last.text and "First" not in service.last.text

    (listed,) = (await editor.agent.list_sessions(cwd=str(project.root))).sessions
    renamed = await editor.agent.set_session_title(session_id=listed.session_id, title=" New  name ")
    (update,) = await eventually(lambda: editor.of("session_info_update"))
    assert renamed.title == update.title == "New name"
    await editor.agent.delete_session(session_id=listed.session_id)
    assert (await editor.agent.list_sessions(cwd=str(project.root))).sessions == []
