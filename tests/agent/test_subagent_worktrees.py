"""Subagents that work in worktrees of their own."""

import asyncio
import json
import re
import shutil

import pytest

from support.editor import FakeEditor
from support.replies import call, done, edit
from support.waiting import eventually
from tenon.core.approvals import ApprovalAnswer
from tenon.core.errors import UsageError

BODY = "one\n" + "-\n" * 10 + "two\n"


@pytest.fixture
def repository(project):
    project.write("a.txt", BODY)
    project.write("gone.txt", "gone\n")
    project.git("add", ".")
    project.git("commit", "-qm", "Begin")
    return project


def job(name, **arguments):
    return call("run_subagent", prompt=f"job-{name}", **({"agent": "general", "worktree": True} | arguments))


def shell(command, **arguments):
    return call("execute_command", command=command, **arguments)


def play(service, **scripts):
    """Script each task's replies, by its job's name. `parent` has those of the task itself."""

    def respond(request):
        name = re.search(r"<task>\njob-(\w+)", request.text)
        reply = scripts[name[1] if name else "parent"].pop(0)
        return reply() if callable(reply) else reply

    service.script(*[respond] * sum(map(len, scripts.values())))


def worktrees(project):
    return list(project.home.glob("projects/*/worktrees/*/manifest.json"))


def kept_id(driver):
    [kept] = [task for task in driver.agent.tasks() if task.id != driver.task_id]
    assert kept.unmerged and kept.title == "Subagent: job-A"
    return kept.id


async def test_they_act_side_by_side_and_one_undo_takes_all_back(repository, service, drive, tmp_path):
    def meet(own, other):
        return f"touch {tmp_path / own}; until [ -e {tmp_path / other} ]; do sleep .02; done"

    editor = FakeEditor(repository.root)
    editor.open("a.txt")
    editor.type("a.txt", BODY.replace("two", "two, typed"))
    play(
        service,
        parent=[[job("A"), job("B")], done()],
        A=[[edit("a.txt", "one", "ONE"), shell(f"{meet('a', 'b')}; rm gone.txt")], done()],
        B=[[edit("a.txt", "two, typed", "TWO"), shell(f"{meet('b', 'a')}; printf '\\0' > b.bin")], done()],
    )
    driver = drive(editor=editor, answers=["approve"] * 4)
    await driver.run()
    assert [approval.effect for approval in driver.approvals] == ["command", "command", "edit", "edit"]
    asked = [event.type for event in driver.events if event.type.startswith("approval_")]
    assert asked == ["approval_asked", "approval_settled"] * 4
    assert editor.buffer(repository.root / "a.txt").text == BODY.upper()
    assert repository.git("status", "--short") == " D gone.txt\n?? b.bin\n"
    assert not worktrees(repository) and len(driver.agent.tasks()) == 1

    with pytest.raises(UsageError, match="its task"):
        await driver.agent.undo(driver.of("tool_started")[0].subagent)
    assert (await driver.agent.undo(None)).complete
    assert editor.buffer(repository.root / "a.txt").text == BODY.replace("two", "two, typed")
    assert repository.git("status", "--short") == ""


async def test_an_agents_file_isolates_it_from_a_parent_in_a_worktree(repository, service, drive, tmp_path):
    repository.write(".claude/agents/fixer.md", "---\nname: fixer\nisolation: worktree\n---\nFix it.")
    outside = call("write_to_file", path=str(tmp_path / "outside.txt"), content="x")
    play(
        service,
        parent=[edit("a.txt", "one", "ONE"), job("A", agent="fixer", worktree=False), shell("cat *"), done()],
        A=[outside, edit("a.txt", "ONE", "ONE!"), shell("sleep 60", background=True, until="^"), done()],
    )
    driver = drive(auto_approve=["read", "command"])
    await driver.run(worktree=True)
    assert "ONE!" in service.last.result.text and "command 1 was stopped" in service.last.text
    assert not driver.approvals and not (tmp_path / "outside.txt").exists()
    assert repository.read("a.txt") == BODY and len(worktrees(repository)) == 1
    assert (await driver.agent.merge(None)).complete
    assert repository.read("a.txt") == BODY.replace("one", "ONE!")


@pytest.mark.parametrize("accepts_a_part", [False, True])
async def test_rejected_work_is_kept_for_the_user_to_merge(repository, service, drive, accepts_a_part):
    def answer(approval):
        first, _ = approval.files[0].hunks
        return ApprovalAnswer("approve", hunks=(first.id,)) if accepts_a_part else "reject"

    play(service, parent=[job("A"), done()], A=[edit("a.txt", BODY, BODY.upper()), done()])
    driver = drive(answers=[answer])
    await driver.run()
    assert repository.read("a.txt") == (BODY.replace("one", "ONE") if accepts_a_part else BODY)
    kept = kept_id(driver)
    assert kept in service.last.result.text and kept in driver.of("notice")[-1].text
    assert (await drive().agent.merge(None)).complete
    assert repository.read("a.txt") == BODY.upper() and len(driver.agent.tasks()) == 1


async def test_a_conflict_leaves_the_users_line_and_shows_the_parent_the_rest(repository, service, drive):
    def finish_after_the_user():
        repository.write("a.txt", BODY.replace("one", "mine"))
        return done()

    play(service, parent=[job("A"), done()], A=[edit("a.txt", BODY, BODY.upper()), finish_after_the_user])
    driver = drive(yes=True)
    await driver.run()
    assert repository.read("a.txt") == BODY.replace("one", "mine").replace("two", "TWO")
    assert "+ONE" in service.last.result.text
    assert (await driver.agent.discard(kept_id(driver))).files == ("a.txt",)
    assert not worktrees(repository)


@pytest.mark.parametrize("waits_for", ["command", "edit"])
async def test_a_cancelled_turn_keeps_only_the_worktrees_with_work(repository, service, drive, waits_for):
    last_reply = shell("true") if waits_for == "command" else done()
    play(service, parent=[[job("B"), job("A")]], A=[edit("a.txt", "one", "ONE"), last_reply], B=[done()])
    driver = drive()
    await driver.start()
    await eventually(lambda: driver.approvals and driver.of("tool_finished"))
    driver.agent.cancel(driver.task_id)
    await driver.finish()
    kept = kept_id(driver)
    assert kept in driver.of("notice")[-1].text and len(worktrees(repository)) == 1

    service.script(done())
    await driver.run(task_id=driver.task_id)
    told = json.dumps(service.last.body)
    assert kept in told and "did not run" not in told and repository.read("a.txt") == BODY


async def test_a_crash_keeps_the_work(repository, service, drive):
    play(service, parent=[job("A")], A=[edit("a.txt", "one", "ONE"), shell("kill -9 $PPID")])
    await asyncio.to_thread(repository.tenon, "run", "--yes", "Do it.")
    driver = drive()
    driver.task_id = driver.agent.find(None)
    assert (await driver.agent.merge(kept_id(driver))).complete
    assert repository.read("a.txt") == BODY.replace("one", "ONE")


async def test_without_a_repository_the_model_hears_why(project, service, drive):
    shutil.rmtree(project.root / ".git")
    play(service, parent=[job("A"), done()])
    await drive().run()
    assert "needs a git repository" in service.last.result.text
