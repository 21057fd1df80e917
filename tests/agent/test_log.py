import json
import sys
from pathlib import Path

import pytest

from support import call, done, edit
from tenon.config.directories import project_dir
from tenon.core.errors import TenonError
from tenon.task.history import TaskHistory

FIXTURES = Path(__file__).parents[1] / "fixtures"
VERSION_1 = FIXTURES / "task-v1.jsonl"


def store(project, data):
    path = project_dir(project.root) / "tasks" / "0a1b2c3d.jsonl"
    path.parent.mkdir(parents=True)
    path.write_bytes(data)
    return path


async def test_a_version_1_log_is_shown_and_resumed(project, service, drive):
    project.write("a.txt", "two\n")
    log = store(project, VERSION_1.read_bytes())
    driver = drive(yes=True)
    assert [summary.title for summary in driver.agent.tasks()] == ["把 one 改成 two"]
    history = await driver.agent.history(None)
    assert [event.tool for event in history if event.type == "tool_started"] == [
        "read_file",
        "replace_in_file",
        "execute_command",
    ]

    service.script(call("write_to_file", path="a.txt", content="three\n"), done())
    await driver.run("And now three.", task_id="last")
    assert service.last.system == "The system prompt of an earlier release."
    assert service.last.messages[1]["content"][0]["thinking"] == "Read first."
    assert project.read("a.txt") == "three\n"
    assert log.read_bytes().startswith(VERSION_1.read_bytes())


async def test_a_log_cut_anywhere_resumes_without_running_anything_again(
    project, service, drive, tool_format
):
    project.write("a.txt", "one\n")
    service.script(
        [edit("a.txt", "one", "two"), call("execute_command", command="echo ran >> runs.txt")], done()
    )
    driver = drive(yes=True)
    await driver.run()
    log = TaskHistory(project.root).find(None)
    lines = log.read_bytes().splitlines(keepends=True)
    for cut in range(1, len(lines)):
        log.write_bytes(b"".join(lines[:cut]) + lines[cut][:10])
        service.script("Resumed.")
        resumed = drive(yes=True)
        resumed.agent.project.models = driver.agent.project.models
        assert (await resumed.run("Go on.", task_id="last")).answer == "Resumed.", f"cut at line {cut}"
        assert all(json.loads(line) for line in log.read_bytes().splitlines())
    assert project.read("runs.txt") == "ran\n"


@pytest.mark.parametrize(
    ("data", "hint"),
    [
        (b"[]\n", "Line 1 .* damaged"),
        (b'{"type":"task","version":1,"root":"","title":"","created":0}\n\xff\n', "Line 2 .* damaged"),
    ],
)
async def test_an_unreadable_log_is_named_and_left_alone(project, drive, data, hint):
    log = store(project, data)
    with pytest.raises(TenonError, match=hint):
        await drive().agent.history(None)
    with pytest.raises(TenonError, match=hint):
        await drive().run(task_id="last")
    assert log.read_bytes() == data


@pytest.mark.parametrize(
    ("sound", "senseless"),
    [
        (b'"path":"a.txt","before"', rb'"path":"a\u0000","before"'),
        pytest.param(
            b'"moved_from":""',
            rb'"moved_from":"\ud800"',
            marks=pytest.mark.skipif(sys.platform == "win32", reason="Windows allows such a name"),
        ),
        (b'"blob":"5626', b'"blob":"--5626'),
        (b'"mode":33188', b'"mode":-1'),
        (b'"journal":"920141ad907b7cf7"', b'"journal":"../version"'),
        (b'"death_mark":"5a9f78ae971d4697"', b'"death_mark":""'),
        (b'"type":"setup"', b'"text":"","type":"notice"'),
        (b'"type":"turn_ended"', b'"name":"","done":1e18,"total":1,"type":"downloading"'),
    ],
)
async def test_a_well_typed_but_senseless_record_counts_as_damage(project, drive, sound, senseless):
    assert sound in VERSION_1.read_bytes()
    store(project, VERSION_1.read_bytes().replace(sound, senseless))
    with pytest.raises(TenonError, match="is damaged"):
        await drive().agent.undo(None)


@pytest.mark.parametrize("name", ["a\0", "a\ud800", "a\udc80"])
async def test_no_name_from_a_model_spoils_the_log(project, service, drive, name):
    project.write("a.txt", "one\n")
    calls = [
        call("write_to_file", path=name, content="a"),
        call("move_file", path="a.txt", new_path=name + "b"),
    ]
    service.script(*calls, done())
    await drive(yes=True).run()
    assert (await drive().agent.undo(None)).complete
    assert project.read("a.txt") == "one\n"


async def test_the_key_is_stored_nowhere(project, service, drive):
    service.script(call("execute_command", command="env"), done())
    await drive(yes=True).run()
    stored = b"".join(path.read_bytes() for path in project.home.rglob("*") if path.is_file())
    assert b"TENON_HOME=" in stored and service.key.encode() not in stored


async def test_a_version_1_log_with_every_kind_of_record_opens_whole(project, service, drive):
    log = store(project, (FIXTURES / "task-v1-eventful.jsonl").read_bytes())
    driver = drive()
    history = await driver.agent.history(None)
    assert [one.outcome for one in history if one.type == "turn_ended"] == ["done", "failed", "done"]
    assert [one.items[0].text for one in history if one.type == "todos"] == ["Write"]
    assert [one.text for one in history if one.type == "user_said"] == ["Use tabs."]
    assert "edit" in [one.kind for one in history if one.type == "tool_started"]
    state = driver.agent.state(log.stem)
    assert (state.mode, state.can_undo, state.unfinished) == ("plan", True, False)
    service.script("Acting.")
    await driver.run("Go on.", task_id="last")
    assert "Use tabs." in service.last.text and "plan mode" in driver.of("notice")[0].text
    assert b'{"version":3,"type":"format"}' in log.read_bytes()


async def test_a_version_2_log_is_shown_and_resumed(project, service, drive):
    store(project, (FIXTURES / "task-v2.jsonl").read_bytes())
    driver = drive()
    history = await driver.agent.history(None)
    assert history[0].attachments == ("a.txt:1", "standard input", "image")
    assert driver.agent.state(driver.agent.find(None)).mode == "plan"
    service.script("Resumed.")
    await driver.run("Go on.", task_id="last")
    assert 0 < service.last.text.index("Use tabs.") < service.last.text.index("Go on.")


@pytest.mark.parametrize("amended", [False, True])
async def test_undo_names_the_doubtful_files_of_a_version_2_log_and_leaves_them(project, drive, amended):
    project.write("theirs.txt", "theirs\n")
    changed = {"changes": [], "time": 1.0, "doubtful": ["theirs.txt"], "journal": "ab", "type": "changed"}
    records = [{"prompt": "More.", "mode": "act", "type": "turn_started"}, changed]
    if amended:
        records[1] = changed | {"doubtful": ["other.txt"]}
        records.append({"changed": changed, "type": "amended"})
    records.append({"outcome": "done", "type": "turn_ended"})
    lines = "".join(json.dumps(record) + "\n" for record in records)
    store(project, (FIXTURES / "task-v2.jsonl").read_bytes() + lines.encode())
    report = await drive().agent.undo(None)
    assert report.complete and report.files == ()
    assert "does not cover: theirs.txt (that may be your work" in report.message
    assert project.read("theirs.txt") == "theirs\n"


async def test_a_version_3_log_keeps_what_was_refused_and_what_is_in_doubt(project, service, drive):
    store(project, (FIXTURES / "task-v3.jsonl").read_bytes())
    driver = drive()
    ending = (await driver.agent.history(None))[-1]
    assert (ending.changed, ending.refused[0].title) == (("made.txt",), "Run git push")
    preview = await driver.agent.preview_undo(None)
    assert preview.doubtful == ("made.txt",) and "git's HEAD" in preview.message
    service.script("Resumed.")
    assert (await driver.run("Go on.", task_id="last")).answer == "Resumed."


async def test_a_version_3_log_keeps_its_model_and_its_lost_edits(project, drive):
    store(project, (FIXTURES / "task-v3-editors.jsonl").read_bytes())
    state = (await drive().agent.runner.refreshed(None)).state
    assert state.choices.model == "claude-opus-5-5"
    assert [(loss.path, loss.turn) for loss in state.ledger.standing_losses()] == [("a.txt", 2)]
    assert [change.path for change in state.ledger.standing(1)] == ["a.txt"]


@pytest.mark.parametrize(
    "newer",
    [
        b'{"type":"from_the_future"}\n',
        b'{"type":"format","version":4}\n{"type":"turn_ended","outcome":"rewound"}\n',
    ],
)
async def test_a_newer_tenons_log_is_shown_but_not_written(project, drive, newer):
    log = store(project, data := VERSION_1.read_bytes() + newer + b'{"type":"notice","text":"Later."}\n')
    agent = drive().agent
    history = await agent.history(None)
    assert history[0].type == "turn_started" and history[-1].text == "Later."
    assert "Update Tenon" in agent.live_events(log.stem)[-1].text
    for write in (drive().run(task_id="last"), agent.undo(None), agent.set_mode(None, "plan")):
        with pytest.raises(TenonError, match="newer Tenon"):
            await write
    assert log.read_bytes() == data


async def test_an_unknown_record_that_may_be_skipped_is(project, service, drive):
    store(project, VERSION_1.read_bytes() + b'{"type":"from_the_future","skippable":true}\n')
    service.script("Resumed.")
    assert (await drive().run(task_id="last")).answer == "Resumed."
