"""Undo takes back only what is known to be a command's own doing."""

import pytest

from support import Driver, call, done, eventually, wait_for
from tenon.workspace.checkpoints import attribution
from tenon.workspace.checkpoints.command_watcher import CommandWatcher
from tenon.workspace.checkpoints.concurrent_writes import note_marks, note_save
from tenon.workspace.checkpoints.store import CheckpointError, CheckpointStore
from tenon.workspace.checkpoints.trees import TreeRecorder


def run(command):
    return call("execute_command", command=command)


@pytest.fixture
def gated(service, tmp_path):
    """Starts a command that runs `first`, waits, and runs `then`. Gives what lets it finish its turn."""

    async def start(driver, first="true", then="true"):
        began, go = (tmp_path / f"{name}-{len(service.requests)}" for name in ("began", "go"))
        service.script(run(f"{first}; touch '{began}'; until [ -e '{go}' ]; do sleep 0.01; done; {then}"))
        await driver.start()
        await eventually(began.exists)

        async def finish():
            service.script(done())
            go.touch()
            await driver.finish()

        return finish

    return start


def after_a_tick(project):
    """File times move in ticks of a few milliseconds."""
    clock = project.root.parent / "clock"
    clock.touch()
    then = clock.stat().st_mtime_ns
    wait_for(lambda: clock.touch() or clock.stat().st_mtime_ns > then)


@pytest.mark.parametrize("folder", ["", "pkg"])
@pytest.mark.parametrize("late", [False, True])
async def test_what_the_editor_reports_is_the_users_wherever_and_however_late(project, gated, folder, late):
    root = project.root / "pkg"
    for name in ("saved", "junk", "dir/a"):
        project.write(f"pkg/{name}", "old\n")
    driver = Driver(project.root / folder, yes=True)
    finish = await gated(driver, "touch made")
    project.write("pkg/saved", "mine\n")
    (root / "junk").unlink()
    (root / "dir").rename(root / "renamed")
    if late:
        await finish()
    await note_save(root / "saved", "mine\n")
    note_marks([root / "junk", root / "dir"], "went", late=True)
    note_marks([root / "renamed"], "came", late=True)
    if not late:
        await finish()
    assert (await driver.agent.undo(None)).files == ("made",)
    await driver.agent.close()
    assert sorted(path.name for path in root.iterdir()) == ["renamed", "saved"]
    assert project.read("pkg/saved") == "mine\n"


async def test_a_write_just_after_a_command_is_not_its_own(project, service, drive, monkeypatch):
    finish = CommandWatcher.finish

    def save_first(*arguments, **options):
        after_a_tick(project)
        project.write("mine", "mine\n")
        return finish(*arguments, **options)

    monkeypatch.setattr(CommandWatcher, "finish", save_first)
    service.script(run("touch made"), done())
    await drive(yes=True).run()
    undone = await drive().agent.undo(None)
    assert (undone.files, undone.doubtful) == (("made",), ("mine",))


async def test_overlapping_commands_keep_what_is_clearly_theirs_and_name_the_rest(project, drive, gated):
    slow, quick = drive(yes=True), drive(yes=True)
    finish_slow = await gated(slow, "touch early", "touch late")
    after_a_tick(project)
    finish_quick = await gated(quick)
    project.write("either", "")
    await finish_quick()
    await finish_slow()
    for driver, own in ((quick, []), (slow, ["early", "late"])):
        undone = await driver.agent.undo(driver.task_id)
        assert sorted(undone.files) == own and undone.doubtful == ("either",)
    assert project.exists("either")


@pytest.mark.parametrize("target", ["new.txt", "a.txt"])
async def test_a_file_moved_in_from_a_bulk_folder_is_not_destroyed(project, service, drive, target):
    project.write(".gitignore", "dist/\n")
    project.write("dist/notes", "the only copy\n")
    project.write("a.txt", "a\n")
    after_a_tick(project)
    service.script(run(f"cp -p a.txt copy.txt; mv dist/notes {target}"), done())
    await drive(yes=True).run()
    undone = await drive().agent.undo(None)
    assert project.read(target) == "the only copy\n" and undone.doubtful == (target,)
    assert not project.exists("copy.txt")


@pytest.mark.parametrize(
    "emptied", ["index", "objects/*/*", "HEAD", "version", "info/attributes", "refs/modes"]
)
async def test_the_store_repairs_itself_after_a_power_cut(project, service, drive, emptied):
    project.write("a.txt", "0\n").chmod(0o600)
    service.script(run("echo 1 > a.txt"), done(), run("echo 2 > a.txt"), done())
    await drive(yes=True).run()
    paths = list(CheckpointStore(project.root).folder.glob(emptied))
    for path in paths:
        path.unlink()
        path.touch()
    await drive(yes=True).run()
    assert paths and (await drive().agent.undo(None)).complete and project.read("a.txt") == "1\n"


async def test_a_file_that_git_cannot_read_costs_only_itself(project, service, drive, monkeypatch):
    update = TreeRecorder._update

    async def failing(self, *options, names):
        if "bundle.js" in names:
            raise CheckpointError("short read")
        await update(self, *options, names=names)

    monkeypatch.setattr(TreeRecorder, "_update", failing)
    service.script(run("touch a b bundle.js c"), done())
    await drive(yes=True).run()
    undone = await drive().agent.undo(None)
    assert sorted(undone.files) == ["a", "b", "c"] and "does not cover: bundle.js" in undone.message


async def test_effects_that_met_a_full_disk_are_recorded_later(project, drive, gated, monkeypatch):
    async def full(self):
        raise CheckpointError("No space left on device")

    finish = await gated(drive(yes=True), "touch made")
    with monkeypatch.context() as patch:
        patch.setattr(TreeRecorder, "record", full)
        await finish()
    after_a_tick(project)
    project.write("mine", "")
    assert (await drive().agent.undo(None)).files == ("made",)


@pytest.mark.parametrize(
    ("command", "made"),
    [
        ("mv dist/notes n && sed -i.b s/only/one/ n && rm n.b", "n"),
        ("cd dist && tar cf ../n.tar note* && rm note*", "n.tar"),
    ],
)
async def test_what_a_command_made_of_a_file_in_a_bulk_folder_is_not_destroyed(
    project, service, drive, command, made
):
    project.write(".gitignore", "dist/\n")
    project.write("dist/notes", "the only copy\n")
    service.script(run(command), done())
    await drive(yes=True).run()
    assert (await drive().agent.undo(None)).doubtful == (made,) and project.exists(made)


async def test_what_changed_during_a_slow_command_waits_for_the_users_word(
    project, drive, gated, slow_commands
):
    project.write(".gitignore", "*.log\n")
    project.write("mine.txt", "old\n")
    project.write("doomed.txt", "precious\n")
    finish = await gated(drive(yes=True), "rm doomed.txt; mkdir __pycache__; touch run.log __pycache__/a.pyc")
    project.write("mine.txt", "my typing\n")
    project.write("notes.md", "my notes\n")
    await finish()
    agent = drive().agent
    assert sorted((await agent.preview_undo(None)).doubtful) == ["mine.txt", "notes.md"]
    undone = await agent.undo(None)
    assert undone.files == ("doomed.txt",) and not undone.complete
    assert all(part in undone.message for part in ("change back mine.txt", "delete notes.md", "--doubtful"))
    assert (project.read("mine.txt"), project.read("notes.md")) == ("my typing\n", "my notes\n")
    assert (await agent.undo(None, doubtful=True)).complete
    assert project.read("mine.txt") == "old\n" and not project.exists("notes.md")
    assert (await agent.redo(None)).complete
    assert project.read("notes.md") == "my notes\n" and not project.exists("doomed.txt")


async def test_a_slow_command_owns_what_it_says_it_writes_and_not_what_it_reads(
    project, drive, gated, monkeypatch
):
    monkeypatch.setattr(attribution, "MOMENT", 10**9)
    project.write("test_a.py", "old\n")
    project.write("a.py", "old\n")
    finish = await gated(drive(yes=True), "sleep 1", "cat test_a.py > out.txt; sed -i s/old/new/ a.py")
    project.write("test_a.py", "mine\n")
    await finish()
    undone = await drive().agent.undo(None)
    assert (sorted(undone.files), undone.doubtful) == (["a.py", "out.txt"], ("test_a.py",))


async def test_a_deleted_file_comes_back_though_another_command_was_running(project, drive, gated):
    project.write("b.txt", "precious\n")
    finish_tests = await gated(drive(yes=True))
    tidying = drive(yes=True)
    await (await gated(tidying, "rm b.txt"))()
    await finish_tests()
    assert (await tidying.agent.undo(tidying.task_id)).complete and project.read("b.txt") == "precious\n"
