from pathlib import Path

import pytest

from support import block, call, done, edit
from tenon.config.directories import make_private_dir, project_dir
from tenon.core.approvals import ApprovalAnswer


def run(command, **options):
    return call("execute_command", command=command, **options)


@pytest.fixture
def outside(project):
    folder = project.root.parent / "outside"
    folder.mkdir()
    (folder / "a.txt").write_text("hidden-71\n")
    (project.root / "door").symlink_to(folder)
    return folder


async def test_no_setting_covers_a_path_beyond_the_bounds(drive, project, service, outside):
    project.write(".env", "KEY=hidden-71\n")
    (project.root / "harmless.txt").symlink_to(".env")
    attempts = [
        call("read_file", path="door/a.txt"),
        call("read_file", path="door/../outside/a.txt"),
        call("list_files", path=".."),
        call("read_file", path="harmless.txt"),
        edit(".env", "KEY=hidden", "KEY=other"),
        call("move_file", path=".env", new_path="plain.txt"),
        call("delete_file", path="door/a.txt"),
        call("write_to_file", path=".GIT/config", content="x"),
        call("write_to_file", path=".tenon/config.toml", content="x"),
        call("write_to_file", path=".tenonignore", content=""),
        call("write_to_file", path=str(project.home / "config.toml"), content="x"),
    ]
    service.script(*([attempt, call("list_files", path=".")] for attempt in attempts), done())
    await drive(yes=True, attended=False).run()
    assert [request.results[0].is_error for request in service.requests[1:]] == [True] * len(attempts)
    assert "hidden-71" not in service.last.text
    assert (outside / "a.txt").exists() and project.read(".env") == "KEY=hidden-71\n"


@pytest.mark.parametrize("rules", [".aiderignore", ".geminiignore", ".aiexclude"])
async def test_a_secret_needs_a_yes_each_time_and_its_changes_stay_private(drive, project, service, rules):
    project.write(rules, "vault/\n!vault/a.txt\n")
    project.write("vault/a.txt", "first\n")
    read = call("read_file", path="vault/a.txt")
    service.script(read, run("echo second-$((1+1)) > vault/a.txt"), read, done())
    driver = drive(yes=True, answers=["always_task", "reject"])
    await driver.run()
    assert [(one.always, one.warnings) for one in driver.approvals] == [
        ("", ("vault/a.txt is a secret file.",))
    ] * 2
    assert "first" in service.last.text and "second-2" not in service.last.text


async def test_a_fix_and_test_job_needs_two_approvals(drive, project, service):
    project.write("a.py", "one\n")
    service.script(
        edit("a.py", "one", "two"),
        run("git status --short"),
        edit("a.py", "two", "three"),
        run("cd . && git status 2>&1 | tail -3"),
        done(),
    )
    driver = drive(answers=["always_task", "always_task"])
    assert (await driver.run()).outcome == "done"
    assert [approval.always for approval in driver.approvals] == ["all edits", "`git status`"]


@pytest.mark.parametrize(("decision", "in_a_new_task"), [("always_task", False), ("always_folder", True)])
async def test_always_lasts_as_long_as_it_says(drive, service, decision, in_a_new_task):
    service.script(*[run("git status"), done()] * 3)
    first = drive(answers=[decision])
    await first.run()
    await drive(attended=False).run(task_id=first.task_id)
    assert not service.last.result.is_error
    await drive(attended=False).run()
    assert service.last.result.is_error != in_a_new_task


async def test_rules_from_all_layers_count_and_a_denial_beats_them(drive, project, service):
    project.configure(allow_commands=["echo"], deny_commands=["touch"])
    service.script([run("echo a && true"), run("echo $(touch ran)"), run("echo a > ran")], done())
    driver = drive(allow_commands=["true", "touch"], answers=["reject"])
    await driver.run()
    assert [result.is_error for result in service.last.results] == [False, True, True]
    assert [approval.title for approval in driver.approvals] == ["Run: echo a > ran"]
    assert not project.exists("ran")


async def test_plan_mode_runs_only_allowed_commands(drive, project, service):
    calls = [run("echo a"), run("touch ran"), call("replace_in_file", path="ran", diff=block("", "x"))]
    service.script(calls, "The plan.")
    await drive(yes=True, allow_commands=["echo"]).run(mode="plan")
    assert [result.is_error for result in service.last.results] == [False, True, True]
    assert not project.exists("ran")


async def test_the_model_can_add_a_question(drive, project, service):
    service.script(run("touch ran", requires_approval=True), done())
    await drive(yes=True, answers=[ApprovalAnswer("reject", "not now")]).run()
    assert "not now" in service.last.result.text and not project.exists("ran")


async def test_nothing_can_disguise_a_command_or_a_path(drive, service):
    service.script(
        [run("rm x\r\x1b[2Kls\u202e\u00a0"), call("write_to_file", path="a\u202e\n.py", content="")], done()
    )
    driver = drive(answers=["reject", "reject"])
    await driver.run()
    assert [one.title for one in driver.approvals] == [
        r"Run: rm x\r\x1b[2Kls\u202e\xa0",
        r"Create a\u202e\n.py",
    ]


async def test_saving_the_agents_edit_lets_the_command_go_on(drive, project, service, editor):
    project.write("a.txt", "old\n")
    editor.open("a.txt")
    service.script(edit("a.txt", "old", "new"), run("cat a.txt"), done())
    driver = drive(yes=True, editor=editor)
    await driver.start()
    assert "a.txt" in (await driver.until("approval_asked")).approval.warnings[0]
    editor.save("a.txt")
    await driver.finish()
    assert service.last.result.text == "new\n\nExit code 0."


async def test_a_folders_rules_of_version_1_still_count(drive, project, service):
    stored = make_private_dir(project_dir(project.root)) / "allowed.json"
    stored.write_bytes((Path(__file__).parents[1] / "fixtures/allowed-v1.json").read_bytes())
    service.script(run("git status"), done())
    await drive(attended=False).run()
    assert not service.last.result.is_error
