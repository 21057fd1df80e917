"""Editors with no plugin beside other windows."""

import asyncio
import contextlib
import threading
from pathlib import Path

import pytest
import pytest_lsp
from pygls.uris import to_fs_path

from support import TENON, Reply, call, done, edit, eventually
from support.plain_client import PlainClient
from support.raw_editor import RawEditor
from tenon.lsp.plain.task_markdown import without_overlap


@pytest.fixture
async def open_window(project):
    windows = []

    async def open_window():
        config = pytest_lsp.ClientServerConfig(server_command=[TENON, "serve"], server_env=project.env)
        window = PlainClient(await config.start(), project)
        window.pick = lambda dialog: asyncio.Future()
        window.is_closed = False
        windows.append(window)
        await window.start()
        return window

    yield open_window
    for window in windows:
        await close(window)


async def close(window):
    if not window.is_closed:
        window.is_closed = True
        await window.lsp.shutdown_session()
        await window.lsp.stop()


async def open_document(window, task_id):
    uri = (await window.command("tenon.open", taskId=task_id))["uri"]
    window.open(uri, Path(to_fs_path(uri)).read_text(encoding="utf-8"), "markdown")
    return uri


async def test_another_windows_approval_has_marks_and_actions_but_no_dialog(open_window, project, service):
    project.write("a.py", "one\n")
    first = await open_window()
    second = await open_window()
    second.open("a.py")
    late_pick = asyncio.Future()
    first.pick = lambda dialog: late_pick
    service.script(edit("a.py", "one", "two"), done("The answer."))
    await first.begin("Count up.")
    await eventually(lambda: first.dialogs and second.lsp.diagnostics.get(second.uri("a.py")))
    assert await second.command("tenon.cancel") == {"cancelled": False}

    actions = await second.actions("a.py")
    assert 'Tenon: open "Count up.", which waits for you' in actions
    await second.choose(actions['Approve: Edit a.py (task "Count up.")'])
    await first.until_ended()
    late_pick.set_result("Reject")
    await eventually(lambda: "this answer was not used" in first.shown)
    assert "The answer." in first.shown and "The answer." not in second.shown
    assert not second.dialogs and "waits" not in second.shown

    with pytest.raises(Exception, match="another window"):
        await second.command("tenon.undo")
    assert second.text("a.py") == "two\n"


async def test_a_reopened_editor_shows_what_waits_and_its_document_goes_on(open_window, project, service):
    first = await open_window()
    reopened = threading.Event()
    service.script(
        Reply("First I look.", call("list_files", path=".")),
        Reply(
            "Then I run it. " * 6,
            call("execute_command", command="touch ran"),
            midway=lambda: reopened.wait(30),
        ),
        done("All done."),
    )
    task_id = await first.begin("Make it.")
    uri = await open_document(first, task_id)
    await eventually(lambda: "Then I run" in first.text(uri))
    saved = first.text(uri).replace("First I look.", "First I look. My note.")
    await close(first)
    reopened.set()

    second = await open_window()
    await eventually(lambda: '"Make it." waits for you.' in second.shown)
    third = await open_window()
    for window in (second, third):
        window.open(uri, saved, "markdown")
        await eventually(lambda window=window: "Waiting for you" in window.text(uri))
        await eventually(lambda window=window: window.lsp.diagnostics.get(uri))
    actions = await second.actions(uri)
    await second.choose(next(action for title, action in actions.items() if title.startswith("Approve")))
    for window in (second, third):
        await eventually(lambda window=window: "> Done." in window.text(uri))
        text = window.text(uri)
        assert [text.count(part) for part in ("## You", "First I look.", "My note.", "All done.")] == [1] * 4
        assert text.count("Then I run it.") == 6 and not window.dialogs
    assert project.exists("ran") and '"Make it." is done.' in second.shown


async def test_a_dialog_that_closes_with_its_editor_answers_nothing(open_window, project, service):
    project.write("a.py", "one\n")
    service.script(edit("a.py", "one", "two"), done())
    with contextlib.closing(RawEditor(project)) as first:
        first.begin("Count up.")
        await eventually(lambda: first.sent("window/showMessageRequest"))

    second = await open_window()
    second.open("a.py")
    await eventually(lambda: second.lsp.diagnostics.get(second.uri("a.py")))
    await second.choose((await second.actions("a.py"))['Approve: Edit a.py (task "Count up.")'])
    await eventually(lambda: '"Count up." is done.' in second.shown)
    assert second.text("a.py") == "two\n"


@pytest.mark.parametrize(
    ("above", "more", "rest"),
    [("a\n\nOne tw", "\n\nOne two", "o"), ("a", "\n\nb", "\n\nb"), ("x\n\nb", "\n\nb", ""), ("a", "", "")],
)
def test_what_a_document_has_already_is_not_added_again(above, more, rest):
    assert without_overlap(above, more) == rest
