import threading

import pytest

from support import Reply, call, done
from support.waiting import eventually
from tenon.agent.slash_commands import submit
from tenon.core.errors import UsageError
from tenon.core.user_message import UserMessage


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("AGENTS.md", None, b"- Use tabs.\n"),
        ("CLAUDE.md", b"\xef\xbb\xbf# A\r\nb", b"\xef\xbb\xbf# A\r\nb\r\n- Use tabs.\r\n"),
        (".cursorrules", b"caf\xe9\n", b"caf\xe9\n- Use tabs.\n"),
        ("AGENTS.md", "é\n".encode("utf-16"), "é\n- Use tabs.\n".encode("utf-16")),
    ],
)
async def test_a_rule_is_an_edit_that_needs_no_key(project, service, drive, monkeypatch, name, before, after):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    project.write(".cursor/rules/style.mdc", "On another subject.\n")
    path = project.write(name, before) if before else project.root / name
    driver = drive()
    driver.task_id = (await submit(driver.agent, UserMessage("/remember Use\n tabs."), None)).task_id
    ending = await driver.finish()
    assert (ending.outcome, ending.changed) == ("done", (name,))
    assert path.read_bytes() == after and "+- Use tabs." in driver.of("tool_finished")[0].diff
    assert (await driver.run("/remember Use tabs.", task_id=driver.task_id)).changed == ()
    assert (await driver.agent.undo(driver.task_id)).complete
    assert (path.read_bytes() if path.exists() else None) == before
    assert not service.requests and not driver.approvals


async def test_the_users_rule_keeps_plan_mode_and_reaches_the_model(project, service, drive):
    service.script(done(), done())
    driver = drive()
    await driver.run(mode="plan")
    await driver.run("/remember --user Be brief.", task_id=driver.task_id)
    assert (project.home / "AGENTS.md").read_text() == "- Be brief.\n" and not project.exists("AGENTS.md")
    assert driver.agent.state(driver.task_id).mode == "plan"
    await driver.run(task_id=driver.task_id)
    assert "- Be brief." in service.last.news and "/remember" not in service.last.text
    await driver.agent.undo(driver.task_id)
    assert not (project.home / "AGENTS.md").exists()


async def test_typing_at_the_files_end_is_kept(project, editor, drive):
    project.write("AGENTS.md", "old\n")
    editor.open("AGENTS.md")
    editor.type("AGENTS.md", "old\nty")
    editor.before_apply = lambda: editor.type("AGENTS.md", "old\ntyped")
    await drive(editor=editor).run("/remember New.")
    assert editor.text("AGENTS.md") == "old\ntyped\n- New.\n" and project.read("AGENTS.md") == "old\n"


async def test_a_waiting_question_is_not_answered_by_a_rule(project, service, drive):
    service.script(call("ask_followup_question", question="Which?"), done())
    driver = drive()
    await driver.start()
    await driver.until("question_asked")
    await driver.start("/remember Ask less.", driver.task_id)
    assert project.read("AGENTS.md") == "- Ask less.\n"
    await driver.run("That one.", task_id=driver.task_id)
    assert "That one." in service.last.result.text and "- Ask less." in service.last.news


@pytest.mark.parametrize("is_cancelled", [False, True])
async def test_a_rule_during_a_reply_is_added_after_it(project, service, drive, is_cancelled):
    sent = threading.Event()
    service.script(Reply(call("list_files", path="."), midway=lambda: sent.wait(30)), done())
    driver = drive()
    await driver.start()
    await eventually(lambda: service.requests)
    await driver.start("/remember Use tabs.", driver.task_id)
    if is_cancelled:
        driver.agent.cancel(driver.task_id)
    sent.set()
    await driver.finish()
    assert project.read("AGENTS.md") == "- Use tabs.\n" and not driver.agent.state(driver.task_id).queued
    assert is_cancelled or "- Use tabs." in service.last.news


async def test_a_worktree_task_changes_the_projects_file(project, service, drive):
    project.write("AGENTS.md", "old\n")
    project.git("add", ".")
    project.git("commit", "-m", "Begin")
    service.script(done())
    driver = drive()
    await driver.run("/remember First.", worktree=True)
    await driver.run(task_id=driver.task_id)
    assert "- First." in service.last.text
    await driver.run("/remember Second.", task_id=driver.task_id)
    assert project.read("AGENTS.md") == "old\n- First.\n- Second.\n"
    assert not driver.agent.state(driver.task_id).unmerged
    for left in ("old\n- First.\n", "old\n"):
        await driver.agent.undo(driver.task_id)
        assert project.read("AGENTS.md") == left


async def test_a_rule_that_cannot_be_added_says_why(project, drive, tmp_path):
    driver = drive()
    with pytest.raises(UsageError, match="/remember TEXT"):
        await driver.start("/remember --user")
    with pytest.raises(UsageError, match="over 10,000"):
        await driver.start("/remember " + "a" * 10_001)
    outside = tmp_path / "outside"
    outside.write_text("mine\n")
    (project.root / "AGENTS.md").symlink_to(outside)
    assert "leads out of the project" in (await driver.run("/remember This.")).error
    project.write("CLAUDE.md", b"caf\xe9\n")
    assert "Did not remember `中文`" in (await driver.run("/remember 中文")).error
    assert outside.read_text() == "mine\n" and (project.root / "CLAUDE.md").read_bytes() == b"caf\xe9\n"


async def test_a_command_file_of_that_name_comes_first(project, service, drive):
    project.write(".claude/commands/remember.md", "Note $ARGUMENTS down.")
    service.script(done())
    await drive().run("/remember this")
    assert "Note this down." in service.last.text and not project.exists("AGENTS.md")


def test_a_script_can_add_a_rule(project):
    ran = project.tenon("run", "/remember Use tabs.", env={"ANTHROPIC_API_KEY": None})
    assert ran.returncode == 0 and "Warning" not in ran.stderr and "AGENTS.md" in ran.stderr
    assert project.read("AGENTS.md") == "- Use tabs.\n"


async def test_a_worktree_task_adds_to_the_projects_unsaved_text(project, service, editor, drive):
    project.write("AGENTS.md", "old\n")
    project.git("add", ".")
    project.git("commit", "-m", "Begin")
    service.script(done(), done())
    driver = drive(editor=editor)
    await driver.run(worktree=True)
    editor.open("AGENTS.md")
    editor.type("AGENTS.md", "old\ntyped\n")
    await driver.run("/remember New.", task_id=driver.task_id)
    assert editor.text("AGENTS.md") == "old\ntyped\n- New.\n" and project.read("AGENTS.md") == "old\n"
    await driver.run(task_id=driver.task_id)
    assert "- New." in service.last.news
    await driver.agent.undo(driver.task_id)
    assert editor.text("AGENTS.md") == "old\ntyped\n"
