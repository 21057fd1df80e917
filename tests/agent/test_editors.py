"""Editors that belong to the whole server: whose text a task gets, and two that hold one file."""

import asyncio
from pathlib import Path

import pytest

from support.editor import FakeEditor, FakeLanguageServers
from support.replies import call, done, edit
from support.waiting import eventually
from tenon.core.editor import Buffer, Capabilities
from tenon.core.language_servers import Diagnostic
from tenon.core.user_message import Selection
from tenon.workspace.editors import registry, writing

LINES = "".join(f"line {number}\n" for number in range(9))
EDITED = LINES.replace("line 1", "ONE")


def named(name, root, **options):
    editor = FakeEditor(root, **options)
    editor.name = name
    return editor


def notices(driver):
    return [notice.text for notice in driver.of("notice")]


@pytest.mark.parametrize(("editor_in", "task_in"), [("", "sub"), ("sub", ""), ("../other", "sub")])
async def test_a_task_works_on_the_text_of_any_editor(project, service, join, editor_in, task_in):
    project.write("sub/a.txt", LINES)
    editor = FakeEditor(project.root)
    editor.type("sub/a.txt", LINES + "typed\n")
    join(editor_in, editor=editor)
    terminal = join(task_in, yes=True)
    name = "a.txt" if task_in else "sub/a.txt"
    service.script(edit(name, "line 1", "ONE"), done())
    await terminal.run()
    assert editor.text("sub/a.txt") == EDITED + "typed\n"
    assert project.read("sub/a.txt") == LINES
    assert notices(terminal) == ["Using the files that are open in Fake."]


async def test_nothing_else_of_an_unrelated_editor_reaches_the_task(project, service, join):
    class Servers(FakeLanguageServers):
        def diagnostics(self):
            return {path: [Diagnostic(path, 1, "error", f"wrong in {path.stem}", "")] for path in paths}

    other = project.root.parent / "other"
    paths = [project.root / "shared.txt", other / "diary.txt"]
    project.write("shared.txt", LINES)
    editor = FakeEditor(other, Servers())
    for path in paths:
        editor.type(path, "typed\n")
    editor.selection = lambda: Selection(str(paths[1]), 1, 1, "diary")
    editor.folders = lambda: {"diary": other}
    join("../other", editor=editor)
    service.script(done())
    await join().run("Look at @problems")
    assert "wrong in shared" in service.last.text
    assert "diary" not in service.last.text and "Open Tabs" not in service.last.text


def test_an_editor_in_the_home_folder_is_not_related_to_every_project():
    assert not registry.are_related(Path.home(), Path.home() / "project")
    assert registry.are_related(Path.home() / "project", Path.home() / "project" / "sub")


async def test_the_view_is_the_senders_own_or_that_of_the_editor_used_last(project, service, join):
    project.write("a.txt", LINES)
    project.write(".env", "TOKEN=hunter2\n")
    used = named("Used", project.root)
    idle = named("Idle", project.root)
    join(editor=used)
    window = join(editor=idle)
    used.used_at = float("inf")
    used.selection = lambda: Selection(str(project.root / "a.txt"), 2, 2, "line 1")
    service.script(done(), done(), done())

    await window.run()
    assert "Idle Open Tabs" in service.last.text and "<selection" not in service.last.text
    assert not notices(window)
    terminal = join()
    await terminal.run()
    assert "Used Open Tabs" in service.last.text and '<selection name="a.txt"' in service.last.text

    used.selection = lambda: Selection(str(project.root / ".env"), 1, 1, "TOKEN=hunter2")
    await terminal.run()
    assert "hunter2" not in service.last.text
    assert sum("Using the files" in text for text in notices(terminal)) == 1


async def test_the_selection_is_asked_for_and_named(project, service, join):
    project.write("a.txt", LINES)
    editor = FakeEditor(project.root)

    async def sync():
        editor.selection = lambda: Selection(str(project.root / "a.txt"), 2, 2, "line 1")

    editor.sync = sync
    join(editor=editor)
    service.script(done())
    terminal = join()
    await terminal.run()
    assert '<selection name="a.txt"' in service.last.text
    assert "Attached the editor's selection, a.txt:2." in notices(terminal)


async def test_no_edit_goes_to_unsaved_text_that_another_editor_has_saved_over(project, service, join):
    path = project.root / "a.txt"
    project.write("a.txt", LINES + "saved\n")
    stale = FakeEditor(project.root)
    fresh = FakeEditor(project.root)
    stale._buffers[path] = Buffer(path, LINES + "typed\n", 2, unsaved=True, saved_at=1, file_time=1)
    fresh._buffers[path] = Buffer(path, LINES + "saved\n", 2, unsaved=False, saved_at=2, file_time=2)
    join(editor=stale)
    join(editor=fresh)
    service.script(edit("a.txt", "line 1", "ONE"), done())
    await join(yes=True).run()
    assert "has a newer save" in service.last.result.text and stale.text("a.txt") == LINES + "typed\n"


async def test_language_server_tools_come_with_the_next_context(project, service, join):
    terminal = join()
    service.script(done(), done(), done("Summary."), done())
    await terminal.run()
    join(editor=FakeEditor(project.root, FakeLanguageServers()))
    await terminal.run(task_id=terminal.task_id)
    assert "find_references" not in str(service.last.body["tools"])
    await terminal.run("/compact", task_id=terminal.task_id)
    await terminal.run(task_id=terminal.task_id)
    assert "find_references" in str(service.last.body["tools"])


@pytest.fixture
def pair(project, join):
    project.write("a.txt", LINES)
    editors = [FakeEditor(project.root), FakeEditor(project.root)]
    for number, editor in enumerate(editors, 101):
        editor.process_id = number
        editor.open("a.txt")
        join(editor=editor)
    return editors


@pytest.mark.parametrize(
    "reply",
    [
        edit("a.txt", "line 1", "ONE"),
        call("move_file", path="a.txt", new_path="b.txt"),
        call("delete_file", path="a.txt"),
        call("execute_command", command="echo more >> a.txt"),
    ],
)
async def test_different_unsaved_texts_are_left_alone_and_named(project, service, join, pair, reply):
    for editor in pair:
        editor.type("a.txt", f"{editor.process_id}\n{LINES}")
    service.script(reply, done())
    await join(yes=True).run()
    assert "process 101" in service.last.text and "process 102" in service.last.text
    assert [editor.text("a.txt") for editor in pair] == [f"101\n{LINES}", f"102\n{LINES}"]
    assert project.exists("a.txt")


@pytest.mark.parametrize("typed", ["", "typed\n"])
async def test_an_edit_and_its_undo_reach_every_copy(service, join, pair, typed):
    for editor in pair if typed else ():
        editor.type("a.txt", LINES + typed)
    service.script(edit("a.txt", "line 1", "ONE"), done())
    terminal = join(yes=True)
    await terminal.run()
    assert [editor.text("a.txt") for editor in pair] == [EDITED + typed] * 2

    pair[0].type("a.txt", EDITED + "other\n")
    refused = await terminal.agent.undo(None)
    assert not refused.complete and "process 101" in refused.message and "process 102" in refused.message
    pair[0].type("a.txt", EDITED + typed)
    assert (await terminal.agent.undo(None)).complete
    assert [editor.text("a.txt") for editor in pair] == [LINES + typed] * 2


class Freezing(FakeEditor):
    capabilities = Capabilities(buffers=True, saves_edits=True)
    syncs = 0
    is_applying = False

    async def sync(self):
        self.syncs += 1
        if self.syncs == 1:
            await asyncio.Event().wait()

    async def apply(self, buffer, text):
        self.is_applying = True
        await asyncio.Event().wait()


@pytest.fixture
def frozen(project, join, monkeypatch):
    monkeypatch.setattr(writing, "QUIET_WAIT", 0.01)
    project.write("a.txt", LINES)
    editor = Freezing(project.root)
    editor.type("a.txt", LINES + "typed\n")
    editor.window = join(editor=editor)
    return editor


async def test_a_frozen_editor_stalls_only_the_edit_to_its_own_buffer(project, service, join, frozen):
    project.write("b.txt", LINES)
    service.script(edit("b.txt", "line 1", "ONE"), done())
    await join(yes=True).run()
    assert frozen.syncs == 1

    stalled = join(yes=True)
    service.script(edit("a.txt", "line 1", "ONE"))
    await stalled.start()
    await eventually(lambda: frozen.is_applying and "Waiting for Fake" in str(notices(stalled)))
    service.script(edit("b.txt", "ONE", "UNO"), done())
    await join(yes=True).run()
    assert "UNO" in project.read("b.txt")

    stalled.agent.cancel(stalled.task_id)
    assert (await stalled.finish()).outcome == "cancelled"
    assert "+ONE" in await stalled.agent.diff(stalled.task_id), "It may yet arrive, and undo must know."


async def test_an_edit_goes_to_the_disk_when_its_editor_dies_over_it(project, service, join, frozen):
    terminal = join(yes=True)
    service.script(edit("a.txt", "line 1", "ONE"), done())
    await terminal.start()
    await eventually(lambda: frozen.is_applying)
    frozen.window.agent.detach()
    assert (await terminal.finish()).changed == ("a.txt",)
    assert project.read("a.txt") == EDITED
    assert "# Lost Unsaved Text" in service.last.text
