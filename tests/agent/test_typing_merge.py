"""What a command or a hook writes is merged with what the user types."""

import itertools
import json

import pytest

from support import call, done, edit, eventually
from tenon.workspace.checkpoints.command_watcher import CommandWatcher
from tenon.workspace.checkpoints.concurrent_writes import note_save

BODY = "old\n-\n-\nmiddle\n-\n-\nend\n"
SLOW_FORMATTER = (
    "sed s/old/new/ a.txt > ../draft; touch ../began; until [ -e ../go ]; do sleep 0.01; done; "
    "sleep 0.3; cat ../draft > a.txt"
)


def run(command):
    return call("execute_command", command=command)


@pytest.mark.parametrize("name", ["a.txt", "dist/a.txt"])
async def test_the_buffer_gets_the_change_and_the_editor_sees_no_newer_file(
    project, service, drive, editor, name
):
    project.write(".gitignore", "dist/\n")
    path = project.write(name, BODY)
    known_time = path.stat().st_mtime_ns
    editor.type(name, BODY + "typed\n")
    service.script(run(f"sed -i s/old/new/ {name}"), done())
    await drive(yes=True, editor=editor).run()
    assert editor.text(name) == project.read(name) + "typed\n" == BODY.replace("old", "new") + "typed\n"
    assert path.stat().st_mtime_ns == known_time


async def test_the_users_lines_win_and_both_are_told(project, service, drive, editor):
    project.write("a.txt", BODY)
    editor.type("a.txt", BODY.replace("end", "mine"))
    service.script(run("sed -i 's/old/new/; s/end/END/' a.txt"), done())
    driver = drive(yes=True, editor=editor)
    await driver.run()
    assert editor.text("a.txt") == BODY.replace("end", "mine").replace("old", "new")
    assert "a.txt, line 7" in service.last.result.text and "a.txt, line 7" in driver.of("notice")[0].text


async def test_typing_that_begins_during_the_command_is_merged_and_outlasts_an_undo(
    project, service, drive, editor
):
    project.write("a.txt", BODY)
    editor.open("a.txt")
    service.script(run(SLOW_FORMATTER), done())
    driver = drive(yes=True, editor=editor)
    await driver.start()
    await eventually((project.root.parent / "began").exists)
    editor.type("a.txt", BODY + "typed\n")
    project.write("../go", "")
    await driver.finish()
    assert editor.text("a.txt") == BODY.replace("old", "new") + "typed\n"
    assert (await driver.agent.undo(None)).complete
    assert (editor.text("a.txt"), project.read("a.txt")) == (BODY + "typed\n", BODY)


@pytest.mark.parametrize(("by_hook", "is_reported"), list(itertools.product([True, False], repeat=2)))
async def test_a_slow_formatter_does_not_overwrite_a_save(project, service, drive, by_hook, is_reported):
    path = project.write("a.txt", BODY)
    calls = [edit("a.txt", "middle", "agent")]
    if by_hook:
        hooks = {"PostToolUse": [{"hooks": [{"command": SLOW_FORMATTER}]}]}
        project.write(project.home / "hooks.json", json.dumps({"hooks": hooks}))
    service.script(calls if by_hook else [*calls, run(SLOW_FORMATTER)], done())
    driver = drive(yes=True)
    await driver.start()
    await eventually((project.root.parent / "began").exists)
    project.write("a.txt", project.read("a.txt") + "saved\n")
    if is_reported:
        await note_save(path, project.read("a.txt"))
    project.write("../go", "")
    await driver.finish()
    assert project.read("a.txt") == BODY.replace("old", "new").replace("middle", "agent") + "saved\n"
    assert (await driver.agent.undo(None)).complete and project.read("a.txt") == BODY + "saved\n"


@pytest.mark.parametrize("last", ["mv ../kept a.txt", "cp ../kept a.txt; echo more >> a.txt"])
async def test_a_trial_change_that_a_command_takes_back_is_not_taken_for_a_save(
    project, service, drive, last
):
    project.write("a.txt", BODY)
    service.script(run(f"cp a.txt ../kept; sed -i s/old/trial/ a.txt; sleep 0.2; {last}"), done())
    await drive(yes=True).run()
    assert project.read("a.txt").startswith(BODY)


async def test_a_save_just_after_the_command_is_not_replaced_by_an_older_one(
    project, service, drive, monkeypatch
):
    path = project.write("a.txt", BODY)
    finish = CommandWatcher.finish

    async def save_twice(watcher, watch, ended, **options):
        project.write("a.txt", BODY + "a slip\n")
        await note_save(path, project.read("a.txt"))
        effects = await finish(watcher, watch, ended, **options)
        await eventually(lambda: project.write("a.txt", BODY + "mended\n").stat().st_mtime_ns > ended)
        return effects

    monkeypatch.setattr(CommandWatcher, "finish", save_twice)
    service.script(run("true"), done())
    await drive(yes=True).run()
    assert project.read("a.txt") == BODY + "mended\n"


async def test_a_hook_that_writes_twice_keeps_its_last_word(project, service, drive):
    project.write("a.txt", BODY)
    line = "sed -i s/old/first/ a.txt; sleep 0.2; sed -i s/first/second/ a.txt"
    hooks = {"PostToolUse": [{"hooks": [{"command": line}]}]}
    project.write(project.home / "hooks.json", json.dumps({"hooks": hooks}))
    service.script(edit("a.txt", "middle", "agent"), done())
    await drive(yes=True).run()
    assert project.read("a.txt") == BODY.replace("old", "second").replace("middle", "agent")
