"""`check_commands`, and the receipt that ends a turn."""

import pytest

from support.editor import FakeEditor
from support.replies import call, done, edit
from support.waiting import eventually
from tenon.agent.tasks import receipt_watcher
from tenon_cli.turn_ending import conclude

CHECK = "grep -q two a.txt"
RIGHT = edit("a.txt", "one", "two")
WRONG = edit("a.txt", "one", "three")


@pytest.fixture(autouse=True)
def files(project, monkeypatch):
    monkeypatch.setattr(receipt_watcher, "_POLL_INTERVAL", 0.01)
    project.write("a.txt", "one\n")
    project.write("b.txt", "other\n")


def shell(line):
    return call("execute_command", command=line)


def statuses(ending):
    return [check.status for check in ending.checks]


def runs(driver):
    return sum(event.tool == "check_commands" for event in driver.of("tool_started"))


def stale_notices(events):
    return [event.text for event in events if event.type == "notice" and event.topic == "stale_receipt"]


async def test_a_failure_goes_back_to_the_model_and_needs_no_approval(service, drive):
    check = f"echo seen-$(cat a.txt); {CHECK}"
    service.script(WRONG, done(), edit("a.txt", "three", "two"), done())
    driver = drive(attended=False, auto_approve=["read", "edit"], check_commands=[check])
    ending = await driver.run()
    assert "seen-three" in str(service.requests[2].body)
    assert ending.text == f"Changed 1 file: a.txt. Passed on the final text: {check}."
    assert conclude(ending, None) == 0


async def test_a_failure_on_unchanged_text_stands_without_a_second_run(service, drive):
    service.script(WRONG, done(), done("It passes."))
    driver = drive(yes=True, check_commands=[CHECK, "true"])
    ending = await driver.run()
    assert statuses(ending) == ["failed", "passed"] and runs(driver) == 2
    assert f"Failed: {CHECK} (exit code 1)." in ending.text
    assert conclude(ending, None) == 1 and driver.agent.tasks()[0].status == "failed"


async def test_the_model_is_sent_back_three_times_at_most(service, drive):
    tries = [[edit("a.txt", "one", f"one {number}"), done()] for number in range(4)]
    service.script(*(reply for attempt in tries for reply in attempt))
    assert statuses(await drive(yes=True, check_commands=[CHECK]).run()) == ["failed"]
    assert len(service.requests) == 8


@pytest.mark.parametrize(("afterwards", "reruns"), [("cat b.txt", 0), ("echo more >> b.txt", 1)])
async def test_the_models_own_run_counts_until_something_changes(service, drive, afterwards, reruns):
    service.script(RIGHT, shell(CHECK), shell(afterwards), done())
    driver = drive(yes=True, check_commands=[CHECK])
    assert statuses(await driver.run()) == ["passed"] and runs(driver) == reruns


@pytest.mark.parametrize(
    ("checks", "expected", "run_count"),
    [
        ([CHECK, "echo formatted > a.txt"], ["failed", "passed"], 4),
        (["echo more >> a.txt"], ["not_run"], 2),
        (["echo ran >> report.txt"], ["passed"], 1),
        ([CHECK, "echo ran >> ignored.log"], ["passed", "passed"], 2),
    ],
)
async def test_a_check_that_writes_neither_loops_nor_leaves_an_untrue_pass(
    project, service, drive, checks, expected, run_count
):
    project.write(".gitignore", "*.log\n")
    service.script(RIGHT, done(), done())
    driver = drive(yes=True, check_commands=checks)
    assert statuses(await driver.run()) == expected and runs(driver) == run_count


async def test_unsaved_text_that_a_check_cannot_see_gives_no_pass(project, service, drive):
    editor = FakeEditor(project.root)
    editor.type("b.txt", "typed\n")
    service.script(RIGHT, shell(CHECK), done())
    ending = await drive(yes=True, editor=editor, check_commands=[CHECK]).run()
    assert statuses(ending) == ["not_run"] and "cannot see the unsaved text of b.txt" in ending.text


async def test_deny_rules_and_the_time_limit_hold(service, drive):
    service.script(RIGHT, done(), done())
    checks = ["git push", "sleep 60"]
    ending = await drive(yes=True, check_commands=checks, deny_commands=["git push"], check_timeout=0.1).run()
    assert statuses(ending) == ["not_run", "failed"]
    assert "deny_commands" in ending.text and "timed out after 0.1 s" in ending.text


async def test_a_cancelled_turn_keeps_the_results_that_it_has(service, drive):
    service.script(RIGHT, done())
    driver = drive(yes=True, check_commands=[CHECK, "echo begun; sleep 60"])
    await driver.start()
    await driver.until("tool_output")
    driver.agent.cancel(driver.task_id)
    ending = await driver.finish()
    assert ending.outcome == "cancelled" and statuses(ending) == ["passed", "not_run"]


async def test_a_pass_on_older_text_does_not_count_at_a_limit(service, drive):
    service.script(RIGHT, shell(CHECK), edit("a.txt", "two", "three"))
    ending = await drive(yes=True, check_commands=[CHECK], max_steps=3).run()
    assert statuses(ending) == ["not_run"] and "a.txt changed after it ran" in ending.text


async def test_only_a_turn_that_changed_files_is_checked_and_never_a_subagents(service, drive):
    service.script(done(), call("run_subagent", prompt="Edit.", agent="general"), WRONG, done(), done())
    driver = drive(yes=True, check_commands=["true"])
    assert (await driver.run()).checks == () and runs(driver) == 0
    assert statuses(await driver.run()) == ["passed"] and runs(driver) == 1


@pytest.mark.parametrize(("imports_original", "status"), [(False, "passed"), (True, "not_run")])
async def test_a_worktrees_checks_see_its_code(
    project, service, drive, monkeypatch, imports_original, status
):
    if imports_original:
        monkeypatch.setenv("PYTHONPATH", str(project.root))
    project.git("init", "-q")
    project.git("add", ".")
    project.git("commit", "-qm", "Start")
    service.script(RIGHT, done())
    assert statuses(await drive(yes=True, check_commands=[CHECK]).run(worktree=True)) == [status]
    assert project.read("a.txt") == "one\n"


@pytest.mark.parametrize("change", ["typing", "undo", "another task"])
async def test_a_later_edit_marks_the_receipt_stale(project, service, drive, change):
    editor = FakeEditor(project.root)
    service.script(RIGHT, done(), edit("b.txt", "other", "new"), done())
    driver = drive(yes=True, editor=editor, check_commands=[CHECK])
    await driver.run()
    assert not stale_notices(await driver.agent.history(driver.task_id))
    if change == "typing":
        editor.type("b.txt", "typed\n")
    elif change == "undo":
        await driver.agent.undo(driver.task_id)
    else:
        await drive(yes=True, beside=driver).run()
    await eventually(lambda: stale_notices(driver.events), "the notice")
    assert len(stale_notices(await driver.agent.history(driver.task_id))) == 1


async def test_a_stored_task_learns_of_a_change_when_it_is_opened(project, service, drive):
    service.script(RIGHT, done())
    first = drive(yes=True, check_commands=[CHECK])
    await first.run()
    await first.agent.close()
    project.write("b.txt", "changed\n")
    (notice,) = stale_notices(await drive().agent.history(first.task_id))
    assert "b.txt" in notice


@pytest.mark.parametrize(
    ("calls", "sentence"),
    [
        ([shell("true"), RIGHT], "No command ran after the last edit."),
        ([RIGHT, shell("false")], "Ran after the last edit: false (exit code 1)."),
        (
            [shell("rm a.txt")],
            "No command ran after the one that last changed files: rm a.txt (exit code 0).",
        ),
    ],
)
async def test_without_checks_the_receipt_says_whether_a_command_ran(service, drive, calls, sentence):
    service.script(*calls, done())
    assert (await drive(yes=True).run()).text == f"Changed 1 file: a.txt. {sentence}"
