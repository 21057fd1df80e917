"""One project with several workspaces, and with clients that come and go."""

import asyncio
import os
import re

import pytest

from support.editor import FakeEditor
from support.replies import call, done, edit
from support.waiting import eventually
from tenon.core.approvals import ApprovalAnswer


async def test_the_editor_is_replaced_in_mid_turn(project, service, drive):
    project.write("a.txt", "one\ntwo\nthree\nfour\n")
    old_editor = FakeEditor(project.root)
    old_editor.open("a.txt")
    old = drive(editor=old_editor)
    service.script(edit("a.txt", "one", "ONE"), call("read_file", path="a.txt"), done())
    await old.start()
    approval = (await old.until("approval_asked")).approval

    old.agent.detach()
    heard_before_leaving = len(old.events)
    new_editor = FakeEditor(project.root)
    new_editor.name = "Other"
    new_editor.type("a.txt", "one\ntwo\nthree\nfour, typed\n")
    new = drive(editor=new_editor, beside=old)
    new.task_id = old.task_id
    assert [event.approval for event in new.agent.live_events(new.task_id)] == [approval]
    new.agent.answer(approval.id, ApprovalAnswer("approve"))

    assert (await new.finish()).outcome == "done"
    assert new_editor.text("a.txt") == "ONE\ntwo\nthree\nfour, typed\n"
    assert "four, typed" in service.last.text and "Other Open Tabs" in service.last.text
    assert old_editor.text("a.txt") == project.read("a.txt") == "one\ntwo\nthree\nfour\n"
    assert len(old.events) == heard_before_leaving


async def test_a_turn_goes_on_with_the_disk_when_its_editor_leaves(project, service, drive):
    project.write("a.txt", "one\n")
    editor = FakeEditor(project.root)
    editor.open("a.txt")
    window = drive(editor=editor)
    terminal = drive(beside=window)
    service.script(edit("a.txt", "one", "ONE"), done())
    terminal.task_id = await window.start()
    approval = (await terminal.until("approval_asked")).approval
    window.agent.detach()
    terminal.agent.answer(approval.id, ApprovalAnswer("approve"))
    assert (await terminal.finish()).outcome == "done"
    assert project.read("a.txt") == "ONE\n"


async def test_an_edit_for_one_editor_is_not_applied_to_the_same_version_in_another(project, drive):
    old_editor = FakeEditor(project.root)
    new_editor = FakeEditor(project.root)
    old_editor.type("a.txt", "old\n")
    new_editor.type("a.txt", "new\n")
    old = drive(editor=old_editor)
    files = old.agent.project.workspace().files
    snapshot = await files.read(project.root / "a.txt")
    old.agent.detach()
    drive(editor=new_editor, beside=old)
    assert not await files.write(snapshot, "OLD\n")
    assert new_editor.text("a.txt") == "new\n"


async def test_a_wait_for_a_buffer_ends_when_its_editor_leaves(project, drive):
    class Silent(FakeEditor):
        async def wait_until(self, condition):
            waits.append(condition)
            await asyncio.Event().wait()

    waits = []
    editor = Silent(project.root)
    editor.type("a.txt", "typed\n")
    window = drive(editor=editor)
    files = window.agent.project.workspace().files
    waiting = asyncio.create_task(files.editor.wait_until(lambda: not files.unsaved()))
    await eventually(lambda: waits)
    assert not waiting.done()
    window.agent.detach()
    await eventually(waiting.done)


async def test_different_unsaved_text_in_two_editors_is_not_edited(project, service, drive):
    project.write("a.txt", "one\ntwo\n")
    editors = {"Left": FakeEditor(project.root), "Right": FakeEditor(project.root)}
    driver = None
    for name, editor in editors.items():
        editor.name = name
        editor.type("a.txt", f"one\ntwo\n{name}\n")
        driver = drive(editor=editor, beside=driver, yes=True)
    service.script(edit("a.txt", "one", "ONE"), done())
    await driver.run()
    assert re.search(r"Right \(in .*\) and Left \(in .*\) hold different unsaved text", service.last.text)
    assert [editor.text("a.txt") for editor in editors.values()] == ["one\ntwo\nLeft\n", "one\ntwo\nRight\n"]


@pytest.mark.skipif(os.name == "nt", reason="The command is written for a POSIX shell.")
async def test_a_turn_has_the_flags_variables_and_key_of_its_own_client(project, service, drive):
    bold = drive(yes=True)
    bold.client.environment = {**os.environ, "WHO": "bold"}
    script = drive(beside=bold, attended=False)
    keyless = drive(beside=bold)
    keyless.client.environment = {**os.environ, "ANTHROPIC_API_KEY": ""}
    command = call("execute_command", command="echo $WHO >> who.txt")

    service.script(command, done(), command, done())
    assert not (await bold.run()).refused
    assert [refused.tool for refused in (await script.run()).refused] == ["execute_command"]
    assert project.read("who.txt") == "bold\n"
    assert (await keyless.run()).outcome == "misconfigured"
