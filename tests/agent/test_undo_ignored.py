"""Undo brings back small ignored files, and names the others that a command destroyed."""

import pytest

from support import Driver, call, done, edit
from tenon.workspace.checkpoints import new_files, trees


def run(command):
    return call("execute_command", command=command)


@pytest.fixture
def undo_of(service, drive):
    async def play(command):
        service.script(run(command), done())
        await drive(yes=True).run()
        return await drive().agent.undo(None)

    return play


@pytest.fixture(autouse=True)
def rules(project):
    project.write(".gitignore", ".env\n*.db\ndata/\nnode_modules/\nbuild/\n__pycache__/\n")
    project.write(".env.example", "KEY=\n")
    project.git("add", ".")


@pytest.mark.parametrize("command", ["git clean -fdx", "cp .env.example .env; rm -r app.db data"])
async def test_small_ignored_files_come_back(project, undo_of, command):
    files = {".env": "KEY=mine\n", "app.db": "rows\0", "data/deep/a.csv": "1,2\n"}
    for name, text in files.items():
        project.write(name, text)
    project.write("__pycache__/a.pyc", "")
    assert (await undo_of(command)).complete
    assert {name: project.read(name) for name in files} == files


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("git clean -fdx", "big.db, data/, node_modules/"),
        ("find data -name 1.csv -delete", "some files in data/"),
        ("echo x > node_modules/a/patched.js", "node_modules/a/patched.js"),
        ("rm -rf .git", ".git"),
    ],
)
async def test_what_is_not_kept_is_named(project, undo_of, monkeypatch, command, named):
    monkeypatch.setattr(trees, "LARGEST_FILE", 100)
    monkeypatch.setattr(new_files, "MOST_IGNORED_IN_A_FOLDER", 2)
    project.write("big.db", "x" * 101)
    for name in ("data/1.csv", "data/2.csv", "data/3.csv", "node_modules/a/patched.js"):
        project.write(name, "mine\n")
    undone = await undo_of(command)
    assert f"does not cover: {named}." in undone.message and not undone.complete


async def test_a_file_outside_that_the_command_line_removes_is_named(project, undo_of):
    project.write("../notes.txt", "mine\n")
    undone = await undo_of("rm ../notes.txt")
    assert "notes.txt" in undone.message and not undone.complete


async def test_a_turn_that_cannot_be_taken_back_is_not_passed_over(project, service, drive):
    project.write("a.txt", "one\n")
    project.write("node_modules/a.js", "")
    service.script(edit("a.txt", "one", "two"), done(), run("rm -r node_modules"), done())
    driver = drive(yes=True)
    await driver.run()
    await driver.run(task_id="last")
    assert not (await driver.agent.undo(None)).complete and project.read("a.txt") == "two\n"
    assert (await driver.agent.undo(None)).complete and project.read("a.txt") == "one\n"


async def test_a_tracked_file_in_a_bulk_folder_is_covered(project, undo_of):
    project.write("build/tools/release.sh", "committed\n")
    project.write("build/out.bin", "made\n")
    project.git("add", "-f", "build/tools")
    project.write("build/tools/release.sh", "my work\n")
    assert (await undo_of("git checkout -- .")).complete
    assert project.read("build/tools/release.sh") == "my work\n"


async def test_in_a_subfolder_the_repositorys_rules_count(project, service):
    project.write("web/node_modules/a.js", "bulk\n")
    project.write("web/a.js", "source\n")
    driver = Driver(project.root / "web", yes=True)
    service.script(run("true"), done())
    await driver.run()
    assert await driver.agent.project.workspace().store.git("ls-files") == b"a.js\n"
    await driver.agent.close()


async def test_a_deleted_file_comes_back_however_much_else_the_command_made(project, undo_of, monkeypatch):
    monkeypatch.setattr(trees, "MOST_FILES", 5)
    project.write("a.txt", "precious\n")
    undone = await undo_of("rm a.txt; mkdir out; cd out; touch $(seq 20)")
    assert project.read("a.txt") == "precious\n" and "new files" in undone.message and not undone.complete
