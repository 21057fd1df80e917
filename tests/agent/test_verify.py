import shlex
import subprocess
import venv

import pytest

from support import call, done, edit, eventually
from tenon.agent.verify.file_names import is_test
from tenon.core.errors import UsageError
from tenon.workspace.worktrees.worktree import worktree_ids
from tenon_cli.turn_ending import conclude

CHECK = "sh tests/check.sh"


@pytest.fixture(autouse=True)
def repository(project):
    project.write("a.txt", "old\n1\n2\n3\nend\n")
    project.git("add", "-A")
    project.git("commit", "-qm", "Begin")


def write(path, content):
    return call("write_to_file", path=path, content=content)


async def after_task(drive, service, *calls, worktree=False, **options):
    service.script(list(calls), done())
    driver = drive(yes=True, **options)
    await driver.run(worktree=worktree)
    return driver


@pytest.mark.parametrize(
    ("name", "test", "verdict", "words"),
    [
        ("tests/check.sh", "grep new a.txt", "verified", "failed before, passes now"),
        ("tests/check.sh", "grep end a.txt", "passes_without", "pass without the change"),
        ("tests/check.sh", "grep old a.txt", "fails_with", "fail with the change"),
        ("tests/check.sh", "pytset -q", "inconclusive", "needs a program that is missing"),
        ("check.sh", "grep new a.txt", "no_tests", "changed no tests"),
    ],
)
async def test_the_verdict_reaches_the_user_and_the_model(
    project, service, drive, capsys, name, test, verdict, words
):
    driver = await after_task(
        drive, service, edit("a.txt", "old", "new"), write(name, f"touch made; {test}\n")
    )
    status = project.git("status", "--porcelain")
    ending = await driver.run(f"/verify sh {name}", task_id=driver.task_id)
    assert ending.verdict == verdict
    assert words in driver.said
    assert name in ending.answer
    assert conclude(ending, driver.task_id) == (0 if verdict == "verified" else 1)
    assert "To continue" not in capsys.readouterr().err
    assert len(service.requests) == 2
    assert project.git("status", "--porcelain") == status
    assert worktree_ids(project.root) == []

    service.script(done())
    await driver.run("Go on.", task_id=driver.task_id)
    assert words in service.last.text
    assert "/verify" not in service.last.text.replace("</verify>", "")


async def test_the_users_lines_and_the_setup_are_in_both_runs(
    project, service, drive, editor, tmp_path_factory
):
    seen = tmp_path_factory.mktemp("seen") / "runs"
    project.write(".gitignore", "local\n")
    project.write(".worktreeinclude", "local\n")
    project.write("local", "included\n")
    test = write("tests/check.sh", f"cat built local b.txt >> {shlex.quote(str(seen))}; grep new a.txt\n")
    calls = (edit("a.txt", "old", "new"), write("b.txt", "task\n"), test)
    driver = await after_task(drive, service, *calls, editor=editor, worktree_setup="cp a.txt built")
    project.write("b.txt", "task\nsaved\n")
    editor.open("a.txt")
    editor.type("a.txt", "new\n1\n2\n3\nunsaved\n")
    driver.client.flags["check_commands"] = [CHECK]
    assert (await driver.run("/verify", task_id=driver.task_id)).verdict == "verified"
    without = "old 1 2 3 unsaved included saved"
    assert " ".join(seen.read_text().split()) == f"{without} new 1 2 3 unsaved included task saved"


async def test_a_change_that_cannot_be_taken_out_gives_no_verdict(project, service, drive):
    driver = await after_task(drive, service, edit("a.txt", "old", "new"), write("tests/check.sh", "true\n"))
    project.write("a.txt", "newer\n1\n2\n3\nend\n")
    ending = await driver.run(f"/verify {CHECK}", task_id=driver.task_id)
    assert ending.verdict == "inconclusive"
    assert "a.txt" in ending.answer


async def test_a_task_in_a_worktree_is_verified_before_and_after_its_merge(project, service, drive):
    calls = (call("move_file", path="a.txt", new_path="b.txt"), write("tests/check.sh", "cat b.txt\n"))
    driver = await after_task(drive, service, *calls, worktree=True)
    assert (await driver.run(f"/verify {CHECK}", task_id=driver.task_id)).verdict == "verified"
    assert worktree_ids(project.root) == [driver.task_id]
    await driver.agent.merge(driver.task_id)
    assert (await driver.run(f"/verify {CHECK}", task_id=driver.task_id)).verdict == "verified"
    await eventually(lambda: not worktree_ids(project.root))


@pytest.mark.parametrize("hook", [False, True])
async def test_an_editable_install_does_not_show_the_change(project, service, drive, tmp_path_factory, hook):
    folder = tmp_path_factory.mktemp("venv")
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/python*/site-packages")
    source = str(project.root / "src")
    (packages / "finder.py").write_text(
        "import sys\nfrom importlib.machinery import PathFinder\nclass Finder:\n"
        f"    def find_spec(self, name, path, target): return PathFinder.find_spec(name, [{source!r}])\n"
        "sys.meta_path.append(Finder())\n"
    )
    (packages / "editable.pth").write_text("import finder\n" if hook else f"{source}\n")
    calls = (write("src/added.py", "x = 1\n"), write("test_added.py", "import added\n"))
    driver = await after_task(drive, service, *calls)
    command = [str(folder / "bin/python"), "test_added.py"]
    subprocess.run(command, cwd=project.root, check=True)
    ending = await driver.run(f"/verify {shlex.join(command)}", task_id=driver.task_id)
    assert ending.verdict == "verified"


async def test_nothing_runs_in_the_users_folder_and_a_cancel_leaves_nothing(project, service, drive):
    driver = await after_task(drive, service, edit("a.txt", "old", "new"), write("tests/check.sh", "true\n"))
    assert "check_commands" in (await driver.run("/verify", task_id=driver.task_id)).error
    ending = await driver.run(
        f"/verify cd {shlex.quote(str(project.root))} && touch made", task_id=driver.task_id
    )
    assert ending.verdict == "inconclusive"
    assert not project.exists("made")

    await driver.start("/verify echo began; sleep 600", task_id=driver.task_id)
    await driver.until("tool_output")
    with pytest.raises(UsageError, match="still working"):
        await driver.start("/verify true", task_id=driver.task_id)
    driver.agent.cancel(driver.task_id)
    assert (await driver.finish()).outcome == "cancelled"
    assert worktree_ids(project.root) == []
    assert len(driver.of("tool_started")) == len(driver.of("tool_finished"))


def test_tests_are_told_by_their_names():
    tests = (
        "test_a.py a/tests.py conftest.py a_test.go a.test.tsx a.spec.js a_spec.rb src/test/A.java ATest.kt"
    )
    others = "latest.py contest.go testing.py attest/a.py Contest.java api_spec.yaml app.spec tenon.spec.in"
    assert all(map(is_test, tests.split()))
    assert not any(map(is_test, others.split()))
