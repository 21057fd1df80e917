"""ACP editors as windows of the user's server."""

import asyncio

import acp
import pytest

from support import call, done, edit, eventually, kill
from tenon.acp import files
from tenon.ipc.address import key_file
from tenon.ipc.control import server_status


def command(line):
    return call("execute_command", command=line, requires_approval=True)


async def until_asked(editor, prompt="Do it."):
    """Begin a turn whose permission request the editor leaves open."""
    editor.choose = asyncio.Future
    turn = asyncio.create_task(editor.prompt(prompt))
    await eventually(lambda: editor.asked)
    return turn


async def test_two_threads_edit_one_file_and_each_keeps_its_own_task_and_model(project, service, connect):
    project.write("a.txt", "".join(f"{name} {number} old\n-\n-\n" for name in "AB" for number in range(8)))
    editor = await connect(options=["--yes"])
    sessions = {"A": editor.id, "B": await editor.new()}
    await editor.agent.set_config_option(session_id=sessions["B"], config_id="model", value="other")

    def respond(request):
        name = "B" if request.body["model"] == "other" else "A"
        assert f"task-{name}" in request.text
        if request.results:
            return done(f"{name} is done.")
        return [edit("a.txt", f"{name} {number} old", f"{name} {number} new") for number in range(8)]

    service.script(*[respond] * 4)
    await asyncio.gather(*(editor.prompt(f"task-{name}", session_id=sessions[name]) for name in "AB"))
    assert project.read("a.txt").count("new") == 16 and not editor.asked
    for name, other in ("AB", "BA"):
        shown = str(editor.updates_by_session[sessions[name]])
        assert f"{name} 0 new" in shown and "user_message_chunk" not in shown
        assert shown.count("session_update='tool_call'") == 8 and f"{other} is" not in shown


async def test_a_turn_outlives_its_editor_and_is_loaded_live(project, service, connect):
    question = call("ask_followup_question", question="Which?", options=["Oak", "Elm"])
    service.script(command("touch ran"), question, "Planted.")
    first = await connect()
    turn = await until_asked(first)
    first.process.kill()
    await asyncio.gather(turn, return_exceptions=True)

    second = await connect()
    await second.load(first.id)
    await eventually(lambda: "2. Elm" in second.said)
    assert "touch ran" in second.asked[0].title and project.exists("ran")
    third = await connect()
    await third.load(first.id)
    assert await third.prompt("2") == "end_turn" and "Elm" in service.last.result.text
    await eventually(lambda: "Planted." in second.said)
    assert [chunk.content.text for chunk in second.of("user_message_chunk")] == ["Do it.", "Elm"]
    assert [chunk.content.text for chunk in third.of("user_message_chunk")] == ["Do it."]


async def test_an_approval_that_is_answered_elsewhere_ends_here(project, service, connect):
    service.script(command("touch ran"), "Ran it.")
    first = await connect()
    turn = await until_asked(first)
    second = await connect()
    await second.load(first.id)
    assert await turn == "end_turn" and project.exists("ran")
    assert [update.status for update in first.of("tool_call_update")] == ["in_progress", "completed"]


async def test_after_the_server_is_killed_the_next_prompt_just_works(project, service, connect):
    service.script("First answer.", command("touch ran"), "Second answer.", "A plan.")
    editor = await connect()
    begun = editor.id
    await editor.prompt("/model other")
    await editor.prompt()
    turn = await until_asked(editor)
    unused = await editor.new()
    await editor.agent.set_session_mode(session_id=unused, mode_id="plan")
    kill(server_status().pid)
    with pytest.raises(acp.RequestError, match="server ended in the middle of this turn"):
        await turn

    assert await editor.prompt("Go on.", session_id=begun) == "end_turn"
    assert editor.said.count("First answer.") == 1 and not project.exists("ran")
    assert "First answer." in service.last.text and service.last.body["model"] == "other"
    assert await editor.prompt(session_id=unused) == "end_turn"
    assert "Plan:" in service.last.news and service.last.body["model"] != "other"


async def test_another_windows_task_uses_the_editor_only_for_unsaved_text(project, service, connect):
    project.write("typed.txt", "old\n-\n-\n")
    project.write("clean.txt", "old\n")
    editor = await connect()
    editor.buffers["typed.txt"] = "old\n-\n-\ntyped\n"
    other = await connect(files=False)
    service.script([edit("typed.txt", "old", "new"), edit("clean.txt", "old", "new")], done())
    await other.prompt()
    assert editor.buffers == {"typed.txt": "new\n-\n-\ntyped\n"} and project.read("clean.txt") == "new\n"
    assert not editor.asked and not editor.said


async def test_where_no_server_can_start_the_editor_works_alone_and_is_told_why(service, connect):
    key_file().mkdir(parents=True)
    service.script("Answered.")
    editor = await connect()
    assert await editor.prompt() == "end_turn"
    assert "server.key" in editor.said and "works alone" in editor.said and editor.said.endswith("Answered.")


async def test_a_frozen_editor_is_waited_for_once(tmp_path, monkeypatch):
    class Frozen:
        reads = 0

        async def read_text_file(self, **_):
            self.reads += 1
            await thawed.wait()
            return acp.schema.ReadTextFileResponse(content="typed")

    thawed = asyncio.Event()
    frozen = Frozen()
    monkeypatch.setattr(files, "PATIENCE", 0.01)
    editor = files.ClientFiles(frozen, "Zed", writes=True)
    editor.session_folders["session"] = [tmp_path]
    await editor.load(tmp_path / "a")
    await editor.load(tmp_path / "b")
    thawed.set()
    await eventually(lambda: editor.buffer(tmp_path / "a"))
    assert frozen.reads == 1
