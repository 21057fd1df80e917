"""Edits of the agent's that go away with an unsaved buffer."""

import subprocess
import sys

import pytest

from support.editor import FakeEditor
from support.replies import call, done, edit
from support.waiting import eventually
from tenon.agent.tasks import lost_edit_watcher
from tenon.core.approvals import ApprovalAnswer
from tenon.core.editor import Capabilities

LINES = "".join(f"line {number}\n" for number in range(9))
EDITED = LINES.replace("line 1", "ONE")


@pytest.fixture
def editor(project, join, monkeypatch):
    monkeypatch.setattr(lost_edit_watcher, "RETURN_WAIT", 0.01)
    project.write("a.txt", LINES)
    editor = FakeEditor(project.root)
    editor.type("a.txt", LINES + "typed\n")
    editor.window = join(editor=editor)
    return editor


@pytest.fixture
def terminal(join):
    return join(yes=True)


@pytest.fixture
async def edited(service, editor, terminal):
    service.script(edit("a.txt", "line 1", "ONE"), done())
    await terminal.run()


def losses(driver):
    return [notice.text for notice in driver.of("notice") if notice.topic == "lost_edit"]


@pytest.mark.parametrize("leaves", [True, False])
async def test_a_lost_edit_is_named_and_can_be_brought_back(project, drive, editor, terminal, edited, leaves):
    terminal.agent.view(terminal.task_id)
    terminal.agent.view()
    if leaves:
        editor.window.agent.detach()
    else:
        editor.close("a.txt")
    (notice,) = await eventually(lambda: losses(terminal))
    assert "a.txt" in notice and "redo" in notice
    await eventually(lambda: terminal.agent.roster().tasks)

    later = drive().agent
    assert await later.diff(None) == ""
    project.write("a.txt", LINES.replace("line 5", "saved since"))
    assert (await later.redo(None)).complete
    assert project.read("a.txt") == EDITED.replace("line 5", "saved since")
    assert (await later.diff(None)).count("+ONE") == 1
    assert (await later.undo(None)).complete
    assert project.read("a.txt") == LINES.replace("line 5", "saved since")


async def test_undo_does_not_pass_over_a_turn_whose_edit_is_lost(project, service, editor, terminal):
    service.script(call("write_to_file", path="b.txt", content="b\n"), done())
    await terminal.run()
    service.script(edit("a.txt", "line 1", "ONE"), done())
    await terminal.run(task_id=terminal.task_id)
    editor.close("a.txt")
    undone = await terminal.agent.undo(None)
    assert undone.complete and "gone already" in undone.message and project.exists("b.txt")
    await terminal.agent.redo(None)
    await terminal.agent.redo(None)
    assert project.read("a.txt") == EDITED


@pytest.mark.parametrize("is_late", [False, True])
async def test_an_editor_that_returns_with_its_text_has_lost_nothing(join, editor, terminal, edited, is_late):
    editor.window.agent.detach()
    if is_late:
        await eventually(lambda: losses(terminal))
    join(editor=editor)
    assert "+ONE" in await terminal.agent.diff(None)
    assert len(losses(terminal)) == is_late and not await terminal.agent.lost_edits(None)
    assert [notice.topic for notice in terminal.of("notice")].count("edits_back") == is_late
    assert (await terminal.agent.undo(None)).complete
    assert editor.text("a.txt") == LINES + "typed\n"


async def test_a_saved_edit_is_not_lost(editor, terminal, edited):
    editor.save("a.txt")
    editor.type("a.txt", LINES.replace("line 1", "mine"))
    editor.save("a.txt")
    editor.type("a.txt", "more\n" + editor.text("a.txt"))
    editor.close("a.txt")
    assert not await terminal.agent.lost_edits(None)


async def test_the_model_is_told_and_its_second_edit_counts_once(project, service, join, editor):
    terminal = join(answers=["approve"])
    again = edit("a.txt", "line 1", "ONE")
    service.script(again, call("write_to_file", path="b.txt", content="b\n"), again, done())
    await terminal.start()
    await eventually(lambda: len(terminal.approvals) == 2)
    editor.window.agent.detach()
    terminal.answers = ["approve"]
    terminal.agent.answer(terminal.approvals[-1].id, ApprovalAnswer("approve"))
    await terminal.finish()
    assert "Your edits to these were never saved" in service.requests[2].text
    assert project.read("a.txt") == EDITED
    assert (await terminal.agent.diff(None)).count("+ONE") == 1
    assert not await terminal.agent.lost_edits(None)


async def test_a_redo_goes_into_an_open_buffer_and_follows_a_move(project, service, join, editor, terminal):
    async def move(source, target):
        editor.type(target, editor.text(source))
        editor.close(source)

    editor.capabilities = Capabilities(buffers=True, follows_moves=True)
    editor.move = move
    service.script(edit("a.txt", "line 1", "ONE"), call("move_file", path="a.txt", new_path="b.txt"), done())
    await terminal.run()
    assert not await terminal.agent.lost_edits(None)
    editor.close("b.txt")
    assert "b.txt" in await terminal.agent.lost_edits(None)
    editor.type("b.txt", LINES + "new typing\n")
    assert (await terminal.agent.redo(None)).complete
    assert editor.text("b.txt") == EDITED + "new typing\n" and project.read("b.txt") == LINES


async def test_one_redo_brings_back_a_lost_edit_after_an_undo(project, service, editor, terminal):
    service.script(edit("a.txt", "line 1", "ONE"), done())
    await terminal.run()
    editor.close("a.txt")
    await terminal.agent.undo(None)
    assert (await terminal.agent.redo(None)).complete and project.read("a.txt") == EDITED


async def test_an_unsaved_edit_is_named_and_holds_up_no_command_once_undone(service, editor, terminal):
    service.script(edit("a.txt", "line 1", "ONE"), done())
    assert "Not yet saved in the editor: a.txt." in (await terminal.run()).text
    workspace = terminal.agent.project.workspace()
    await terminal.agent.undo(None)
    assert not workspace.unsaved_edits()
    await terminal.agent.redo(None)
    assert workspace.unsaved_edits()


async def test_an_edit_of_the_abandoned_typing_is_a_conflict(project, service, editor, terminal):
    service.script(edit("a.txt", "typed", "TYPED"), done())
    await terminal.run()
    editor.close("a.txt")
    redone = await terminal.agent.redo(None)
    assert not redone.complete and project.read("a.txt") == LINES
    assert (await terminal.agent.redo(None, skip=True)).complete
    assert not await terminal.agent.lost_edits(None)


async def test_after_a_crash_an_edit_is_lost_once_its_editor_has_ended(
    project, service, drive, editor, terminal
):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as relay:
        editor.relay_id = relay.pid
        service.script(edit("a.txt", "line 1", "ONE"), done())
        await terminal.run()
        later = drive().agent
        assert not await later.lost_edits(None)
        relay.communicate(b"\n")
    assert "a.txt" in await later.lost_edits(None)
    assert (await later.redo(None)).complete and project.read("a.txt") == EDITED
