"""Commands in a worktree: the sandbox's mounts, editable installs and checkpoints."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import require
from support.editor import FakeEditor
from support.replies import call, done, edit
from tenon.workspace.checkpoints.trees import TreeRecorder
from tenon.workspace.sandbox import seatbelt
from tenon.workspace.sandbox.policy import SandboxPolicy, WorktreeMount

with_bubblewrap = pytest.mark.skipif(sys.platform != "linux", reason="only bubblewrap has mounts")
SHOW_VALUE = "python -c 'import app; print(app.VALUE)'"


def shell(line):
    return call("execute_command", command=line)


@pytest.fixture
def repository(project, tmp_path, monkeypatch):
    (tmp_path / "user").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    project.write("src/app.py", "VALUE = 'original'\n")
    project.write(".gitignore", ".venv/\nnode_modules/\n__pycache__/\n")
    project.write(".claude/settings.json", "{}")
    project.write("data/pay.csv", "private")
    project.write(".tenonignore", "/data/pay.csv\n")
    project.git("config", "user.name", "Test")
    project.git("config", "user.email", "test@example.com")
    project.git("add", ".")
    project.git("commit", "-qm", "Begin")
    return project


@pytest.fixture
def editable_install(repository, monkeypatch):
    """The active environment is the project's, and holds what `pip install -e .` leaves."""
    environment = repository.root / ".venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    [packages] = environment.glob("[lL]ib/**/site-packages")
    (packages / "__editable__.app.pth").write_text(f"{repository.root / 'src'}\n")
    monkeypatch.setenv("VIRTUAL_ENV", str(environment))
    monkeypatch.setenv("PATH", f"{environment / 'bin'}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture
def run(service, drive):
    async def run(*calls, mode=None, **options):
        if options.setdefault("sandbox", True):
            require("bwrap")
        service.script(*calls, done())
        run.driver = drive(attended=False, **options)
        await run.driver.run(worktree=True, mode=mode)
        run.folder = Path(run.driver.agent.state(run.driver.task_id).worktree)
        return service.last.result.text

    return run


@with_bubblewrap
@pytest.mark.parametrize("is_copied", [False, True])
async def test_an_editable_install_runs_the_worktrees_code(repository, editable_install, run, is_copied):
    repository.write("node_modules/left-pad/index.js", "padding")
    if is_copied:
        repository.write(".worktreeinclude", ".venv/\n")
    line = f"{SHOW_VALUE}; pwd; cat node_modules/*/*; touch .venv/new node_modules/new"
    output = await run(edit("src/app.py", "original", "changed"), shell(line))
    assert f"changed\n{repository.root}\npadding" in output
    assert not repository.exists(".venv/new") and not repository.exists("node_modules/new")
    assert not any(
        "lacks" in notice.text or "wrong code" in notice.text for notice in run.driver.of("notice")
    )


@with_bubblewrap
async def test_git_works_and_leaves_the_users_repository_alone(repository, run):
    head = repository.git("rev-parse", "HEAD")
    commit = "echo more >> src/app.py; git diff src; git commit -qm Mine src; git log --format=%s"
    tamper = "git config core.pager x; touch .git/hooks/x; echo .. > .git/commondir; ln -s /x .git/link"
    output = await run(shell(f"{commit}; {tamper}"))
    assert "+more" in output and "Mine\nBegin" in output
    assert repository.git("rev-parse", "HEAD") == head and repository.git("status", "--short") == ""
    dot_git = run.folder / ".git"
    assert "pager" not in (dot_git / "config").read_text() and (dot_git / "commondir").read_text() == ".\n"
    assert not (dot_git / "hooks/x").exists() and not (dot_git / "link").is_symlink()

    assert (await run.driver.agent.undo(None)).complete
    assert (run.folder / "src/app.py").read_text() == "VALUE = 'original'\n"
    assert subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=run.folder, text=True) == head


@with_bubblewrap
async def test_secrets_and_guarded_files_are_safe_under_both_paths(repository, run, monkeypatch):
    repository.write(".env", "private")
    repository.write(repository.home / "keys.txt", "private")
    monkeypatch.setenv("PATH", f"{repository.home}:{os.environ['PATH']}")  # so that /tmp does not hide it
    attempt = "cat .env data/pay.csv; echo x > .claude/settings.json; touch made-$n .envrc; git add .envrc"
    own_path = f"{repository.home}/projects/*/worktrees/*/{repository.root.name}"
    line = f"for folder in . {own_path}; do cd $folder; n=$((n+1)); {attempt}; done"
    output = await run(shell(f"{line}; cat {repository.home}/keys.txt; ls {repository.home}/projects/*/ .."))
    assert "private" not in output and "tasks" not in output and "manifest" not in output
    assert (run.folder / "made-1").exists() and (run.folder / "made-2").exists()
    assert (run.folder / ".claude/settings.json").read_text() == "{}" and not (run.folder / ".envrc").exists()
    assert repository.git("status", "--short") == "?? .env\n"


@with_bubblewrap
async def test_a_project_in_a_subfolder_and_the_users_later_typing(repository, service, drive):
    require("bwrap")
    editor = FakeEditor(repository.root / "src")
    editor.open("app.py")
    line = "pwd; cat app.py; touch new ../outside; git add new; git commit -qm Mine; git log -1 --format=%s"
    service.script(shell(line), done())
    driver = drive(repository.root / "src", editor=editor, attended=False, sandbox=True)
    await driver.start(worktree=True)
    editor.type("app.py", "VALUE = 'typed'\n")
    await driver.finish()
    folder = Path(driver.agent.state(driver.task_id).worktree)
    output = service.last.result.text
    assert f"{repository.root / 'src'}\nVALUE = 'original'" in output and "Mine" in output
    assert (folder / "new").exists() and not (folder.parent / "outside").exists()
    assert repository.git("status", "--short") == ""


@with_bubblewrap
async def test_plan_mode_sees_the_worktree_and_cannot_write_it(repository, run):
    output = await run(shell("git log --format=%s; touch new .git/new"), mode="plan")
    assert "Begin" in output and not (run.folder / "new").exists() and not (run.folder / ".git/new").exists()


def test_seatbelt_opens_the_worktree_inside_the_hidden_data_folder(tmp_path):
    top = tmp_path / "data/worktree"
    policy = SandboxPolicy(
        tmp_path / "scratch",
        writable=[top],
        hidden=[top / ".env", tmp_path / "data"],
        worktree=WorktreeMount(top, tmp_path / "project"),
    )
    _, _, profile, *parameters, _ = seatbelt.arguments("sandbox-exec", policy)
    for parameter in parameters:
        name, _, path = parameter.removeprefix("-D").partition("=")
        profile = profile.replace(f'(param "{name}")', path)
    order = [("deny", tmp_path / "data"), ("allow", top), ("deny", top / ".env")]
    places = [
        profile.index(f"({verdict} file-read* file-write* (subpath {path}))") for verdict, path in order
    ]
    assert places == sorted(places) and str(tmp_path / "project") not in profile


async def test_without_the_sandbox_both_hear_of_imports_from_the_project(
    repository, editable_install, run, service, monkeypatch
):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(repository.root / "lib"), "relative"]))
    await run(call("list_files", path="."), sandbox=False)
    [warning] = [notice.text for notice in run.driver.of("notice") if "wrong code" in notice.text]
    assert f"{repository.root / 'src'} (through an editable install)" in warning
    assert f"PYTHONPATH={run.folder / 'lib'}{os.pathsep}{run.folder / 'src'}," in warning
    assert json.dumps(warning)[1:-1] in json.dumps(service.requests[0].body)


async def test_checkpoints_start_from_the_base_and_outlast_it(repository, run, monkeypatch):
    repository.write("untracked.txt", "draft\r\n")
    (repository.root / "untracked.txt").chmod(0o600)
    added = []
    add = TreeRecorder._add
    monkeypatch.setattr(TreeRecorder, "_add", lambda self, names: added.extend(names) or add(self, names))
    await run(shell("mv untracked.txt moved.txt; echo more >> src/app.py"), sandbox=False, yes=True)
    assert sorted(added) == ["moved.txt", "src/app.py"]

    task = run.driver.agent.runner.task(run.driver.task_id)
    shutil.move(task.worktree.home / "base.git", task.worktree.home / "away.git")
    await task.workspace.store.require(task.state.ledger.standing(1))
    shutil.move(task.worktree.home / "away.git", task.worktree.home / "base.git")
    mode = (run.folder / "moved.txt").stat().st_mode
    assert (await run.driver.agent.undo(None)).complete
    assert (run.folder / "untracked.txt").read_bytes() == b"draft\r\n"
    assert (run.folder / "untracked.txt").stat().st_mode == mode
