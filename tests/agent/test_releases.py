"""What each release wrote opens whole. scripts/release_fixture.py has the releases write these fixtures."""

import shutil
import tarfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from support import done, edit
from tenon.agent.trust_prompt import TrustPrompt
from tenon.agent.worktrees.setup import _work_before_setup
from tenon.config.directories import project_dir
from tenon.config.keys import ApiKeyResolver
from tenon.config.settings import load_settings
from tenon.task.history import _conflicts
from tenon.workspace.worktrees import kept
from tenon.workspace.worktrees.base import Manifest

FIXTURES = Path(__file__).parents[1] / "fixtures"
NOTES = "笔记 a.txt"


@pytest.fixture(params=["e31d391", "67670f7"])
def release(request, project, home, tmp_path):
    """The release edited a file in one turn, ran a command in the next, and undid that."""
    with tarfile.open(FIXTURES / f"releases/{request.param}.tar.gz") as archive:
        archive.extractall(tmp_path / "stored", filter="data")
    shutil.copytree(tmp_path / "stored/project", project.root, dirs_exist_ok=True)
    shutil.copytree(tmp_path / "stored/home", home, dirs_exist_ok=True)
    [stored] = (home / "projects").glob("*/tasks")
    stored.parent.rename(project_dir(project.root))


def test_settings_keys_and_trust_still_hold(release, project, service, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    settings, warnings = load_settings(project.root)
    assert not warnings
    assert (settings.model, settings.max_steps) == ("claude-sonnet-5-6", 40)
    assert settings.deny_commands == ("git push",)
    assert ApiKeyResolver().find(settings).secret == service.key
    assert TrustPrompt(project.root).card() is None
    project.write(".mcp.json", '{"mcpServers": {"new": {"command": "unused"}}}')
    assert TrustPrompt(project.root).card()


async def test_a_task_is_shown_redone_continued_and_undone(release, project, service, drive):
    driver = drive(attended=False, base_url=service.url)
    [task] = driver.agent.tasks()
    history = await driver.agent.history(task.id)
    said = [event.prompt for event in history if event.type == "turn_started"]
    assert said == ["把 one 改成 two", "Replace the binary."]
    tools = [event.tool for event in history if event.type == "tool_started"]
    assert tools[:2] == ["read_file", "replace_in_file"] and "execute_command" in tools

    await driver.agent.redo(task.id)
    assert project.read("made.txt") == "made\n" and not project.exists("old.bin")

    # Nobody is there to approve, so the edit rests on the release's "always in this folder".
    service.script(edit(NOTES, "two", "three"), done())
    await driver.run("Now three.", task_id=task.id)
    assert project.read(NOTES) == "\ufeffthree\r\nkept\r\n"
    assert "把 one 改成 two" in str(service.last.messages[0])

    for _ in range(3):
        await driver.agent.undo(task.id)
    assert project.read(NOTES) == "\ufeffone\r\nkept\r\n"
    assert (project.root / "old.bin").read_bytes() == bytes(range(256))
    assert not project.exists("made.txt")


async def test_version_1_of_a_worktrees_lists_opens(tmp_path):
    shutil.copy(FIXTURES / "unmerged-v1.json", tmp_path / "task.unmerged")
    assert _conflicts(tmp_path / "task.jsonl") == ("a.txt",)

    shutil.copy(FIXTURES / "names-v1.json", tmp_path / "work-before-setup.json")
    assert await _work_before_setup(SimpleNamespace(private=tmp_path)) == {"notes.txt"}

    for name in ("kept", "new"):
        (tmp_path / name / "my 项目").mkdir(parents=True)
        shutil.copy(FIXTURES / "worktree-v1.json", tmp_path / name / "manifest.json")
    shutil.copy(FIXTURES / "names-v1.json", tmp_path / "kept/kept-names.json")
    await kept.bring_back(tmp_path / "kept", tmp_path / "new")
    assert Manifest.read(tmp_path / "new").brought_back == ["notes.txt"]
