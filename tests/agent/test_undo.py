import errno
import os
import shutil
import threading

import pytest

from support import Reply, call, done, edit, eventually
from tenon.core.errors import TenonError
from tenon.task.undo.file_reversal import FileReversal
from tenon.workspace import disk
from tenon.workspace.checkpoints import trees
from tenon.workspace.checkpoints.concurrent_writes import note_save

LINES = "".join(f"line {number}\n" for number in range(20))


def run(command):
    return call("execute_command", command=command)


def write(path, content="new\n"):
    return call("write_to_file", path=path, content=content)


def move(path, new_path):
    return call("move_file", path=path, new_path=new_path)


def picture(root):
    return {
        str(path.relative_to(root)): (
            path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes(),
            path.lstat().st_mode,
        )
        for path in root.rglob("*")
    }


@pytest.fixture
def turn(service, drive):
    """Runs the calls as one turn, and gives a fresh agent, which knows only what was stored."""

    async def play(*calls, editor=None, **order):
        service.script(list(calls), done())
        driver = drive(yes=True, editor=editor, answers=["approve"] * 5)
        assert (await driver.run(**order)).outcome == "done"
        assert all(event.ok for event in driver.of("tool_finished")), driver.of("tool_finished")
        return drive(editor=editor).agent

    return play


ROUND_TRIPS = {
    "line ends": [run("echo x > dos.txt; echo y > unix.txt"), edit("a.txt", "line 3", "three")],
    "binary": [run("head -c 99 /dev/zero >> blob.bin; cp blob.bin copy.bin")],
    "modes": [run("chmod +x a.txt; rm private; echo x > dos.txt; chmod 444 dos.txt")],
    "mode alone": [run("sleep 1.1; chmod 600 unix.txt")],  # Git compares a file's times in whole seconds.
    "links": [run("ln -sf dos.txt link; rm unix.txt; ln -s a.txt unix.txt; ln -s nowhere broken")],
    "link to file": [run("rm link; echo x > link")],
    "odd names": [run(r"""rm ./-*; touch $'new\nline' ':(glob)*' '中 "文"' $'\xff\xfe'; rm caf*""")],
    "moves": [move("a.txt", "x/y/b"), move("x/y/b", "c"), move("unix.txt", "a.txt"), write("unix.txt")],
    "edit and move": [edit("a.txt", "line 3", "three"), move("a.txt", "b"), run("echo x >> b; mv dir moved")],
    "folder to file": [run("rm -r dir; echo x > dir; rm a.txt; mkdir -p a.txt/b; echo x > a.txt/b/c")],
    "folder to link": [run("mv dir elsewhere; ln -s elsewhere dir")],
    "new folders": [write("new/a"), write("new/b"), call("delete_file", path="new/a"), run("touch empty/x")],
    "nested repository": [run("echo x >> nested/inner.txt; echo x > nested/more.txt")],
    "newly ignored": [run("echo a.txt >> .gitignore; echo x >> a.txt")],
    "no longer ignored": [run("rm .gitignore")],
}


@pytest.mark.parametrize("case", ROUND_TRIPS)
async def test_undo_and_redo_restore_every_byte(project, turn, case):
    if case == "odd names" and os.name == "nt":
        pytest.skip("Windows allows no line break, colon or quotation mark in a name.")
    project.git("config", "core.autocrlf", "true")
    project.git("config", "filter.upper.clean", "tr a-z A-Z")
    project.write(".gitattributes", "*.txt text eol=crlf ident filter=upper\n")
    project.write(".gitignore", "*.log\n")
    for name in ("a.txt", "unix.txt", "dir/sub/f", "-rf", "kept.log", "nested/inner.txt", "caf\udce9"):
        project.write(name, LINES)
    project.write("dos.txt", "one\r\n$Id: x $\ntwo")
    project.write("blob.bin", bytes(range(256)))
    project.write("private", "mine\n").chmod(0o600)
    project.git("init", "-q", "nested")
    (project.root / "link").symlink_to("a.txt")
    (project.root / "empty").mkdir()
    start = picture(project.root)

    agent = await turn(*ROUND_TRIPS[case])
    end = picture(project.root)
    assert end != start and await agent.diff(None)
    assert (await agent.undo(None)).complete
    assert picture(project.root) == start and not await agent.diff(None)
    assert (await agent.redo(None)).complete
    files = {name: entry for name, entry in end.items() if entry[0] is not False}
    assert {name: entry for name, entry in picture(project.root).items() if entry[0] is not False} == files


@pytest.mark.parametrize("place", ["no repository", "subfolder", "submodule"])
async def test_undo_works_wherever_the_folder_is(project, turn, place):
    project.write("sub/a.txt", LINES)
    if place == "submodule":
        project.git("init", "-q", "--separate-git-dir", str(project.root / ".git/sub"), "sub")
    else:
        shutil.rmtree(project.root / ".git")
    if place == "subfolder":
        project.git("init", "-q", "..")
    start = picture(project.root.parent)
    await (await turn(run("rm sub/a.txt; echo x > sub/b.txt"))).undo(None)
    assert picture(project.root.parent) == start


async def test_files_beyond_undo_are_named_and_never_deleted(project, turn, monkeypatch):
    monkeypatch.setattr(trees, "LARGEST_FILE", 50)
    project.write(".gitignore", "dist/\n")
    project.write("dist/notes", "mine\n")
    project.write("huge", LINES)
    undone = await (await turn(run("rm .gitignore; echo x >> dist/notes; echo x > huge"))).undo(None)
    assert "does not cover: dist/notes, huge" in undone.message and not undone.complete
    assert [project.read(name) for name in (".gitignore", "dist/notes", "huge")] == [
        "dist/\n",
        "mine\nx\n",
        "x\n",
    ]


async def test_later_edits_stay_and_a_clash_is_named(project, turn):
    project.write("a.txt", LINES)
    agent = await turn(edit("a.txt", "line 3", "three"), run("sed -i.b s/line.9/nine/ a.txt"), write("b"))
    project.write("a.txt", project.read("a.txt").replace("nine", "mine").replace("line 4", "four"))
    project.write("b", "mine\n")
    undone = await agent.undo(None)
    assert project.read("a.txt") == LINES.replace("line 9", "mine").replace("line 4", "four")
    assert project.read("b") == "mine\n"
    assert not undone.complete and "a.txt, line 10" in undone.message and "b has been" in undone.message


async def test_saves_and_other_tasks_during_a_command_stay(project, service, drive, editor, turn):
    project.write("a.txt", LINES)
    editor.open("a.txt")
    waiting = run("touch ../began; until [ -e ../go ]; do sleep 0.01; done; echo command >> a.txt")
    driver = drive(yes=True, editor=editor)
    service.script(waiting)
    await driver.start()
    await eventually((project.root.parent / "began").exists)
    editor.type("a.txt", "typed\n" + LINES)
    editor.save("a.txt")
    await note_save(project.root / "a.txt", editor.text("a.txt"))
    await turn(write("other.txt"))
    with pytest.raises(TenonError, match="busy in another Tenon"):
        await drive().agent.undo(driver.task_id)
    service.script(done())
    (project.root.parent / "go").touch()
    await driver.finish()
    assert (await driver.agent.undo(driver.task_id)).complete
    assert project.read("a.txt") == "typed\n" + LINES and project.exists("other.txt")


@pytest.mark.parametrize("ends_first", [False, True])
async def test_a_write_that_was_under_way_when_a_command_began_stays(
    project, service, drive, monkeypatch, ends_first
):
    project.write("a.txt", LINES)
    may_write = threading.Event()
    may_return = threading.Event()
    is_writing = threading.Event()
    replace_file = disk.replace_file

    def replace_slowly(*arguments):
        is_writing.set()
        may_write.wait(60)
        was_written = replace_file(*arguments)
        may_return.wait(60)
        return was_written

    monkeypatch.setattr(disk, "replace_file", replace_slowly)
    editing = drive(yes=True)
    service.script(edit("a.txt", "line 3", "three"))
    await editing.start()
    await eventually(is_writing.is_set)
    monkeypatch.setattr(disk, "replace_file", replace_file)

    commanding = drive(yes=True)
    service.script(run("touch ../began; until [ -e ../go ]; do sleep 0.01; done; touch made"), done(), done())
    await commanding.start()
    await eventually((project.root.parent / "began").exists)
    may_write.set()
    await eventually(lambda: "three" in project.read("a.txt"))
    if not ends_first:
        may_return.set()
        await editing.finish()
    (project.root.parent / "go").touch()
    await commanding.finish()
    may_return.set()
    await editing.finish()

    assert (await commanding.agent.undo(commanding.task_id)).complete
    assert "three" in project.read("a.txt") and not project.exists("made")


async def test_an_edit_in_a_buffer_waits_for_an_undo_from_the_editor(project, drive, editor, turn):
    project.write("a.txt", LINES)
    editor.open("a.txt")
    agent = await turn(edit("a.txt", "line 3", "three"), editor=editor)
    editor.type("a.txt", editor.text("a.txt") + "typed\n")
    undone = await drive().agent.undo(None)
    assert not undone.complete and "unsaved buffer" in undone.message
    assert (await agent.undo(None)).complete
    assert editor.text("a.txt") == LINES + "typed\n" and project.read("a.txt") == LINES


async def test_redo_after_a_new_turn_keeps_both(project, turn):
    project.write("a.txt", LINES)
    await (await turn(edit("a.txt", "line 3", "three"))).undo(None)
    agent = await turn(edit("a.txt", "line 9", "nine"), task_id="last")
    assert (await agent.redo(None)).complete
    assert project.read("a.txt") == LINES.replace("line 3", "three").replace("line 9", "nine")
    assert (await agent.undo(None, everything=True)).complete
    assert project.read("a.txt") == LINES


async def test_a_folder_too_large_gets_a_warning_and_edits_stay_covered(project, service, drive, monkeypatch):
    monkeypatch.setattr(trees, "MOST_FILES", 0)
    service.script([write("a.txt"), run("touch b.txt")], done())
    driver = drive(yes=True)
    await driver.run()
    assert "too large" in driver.of("notice")[0].text
    assert "does not cover" in (await driver.agent.undo(None)).message
    assert not project.exists("a.txt") and project.exists("b.txt")


async def test_an_undo_that_met_a_full_disk_can_be_run_again(project, turn, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    project.write("a.txt", LINES)
    agent = await turn(edit("a.txt", "line 3", "three"), write("b"))
    with monkeypatch.context() as patch:
        patch.setattr(disk, "replace_file", full)
        undone = await agent.undo(None)
    assert not undone.complete and "No space" in undone.message
    assert (await agent.undo(None)).complete
    assert project.read("a.txt") == LINES and not project.exists("b")


async def test_a_task_that_only_edits_copies_nothing_else(project, turn):
    project.write("a.txt", LINES)
    project.write("other.txt", "other\n")
    store = (await turn(edit("a.txt", "line 3", "three"))).project.workspace().store
    assert len((await store.git("cat-file", "--batch-all-objects", "--batch-check")).splitlines()) == 2


async def test_a_conflict_keeps_the_turn_until_it_is_settled_or_skipped(project, turn):
    project.write("a.txt", LINES)
    await turn(write("wanted"))
    agent = await turn(
        edit("a.txt", "line 3", "three"),
        edit("a.txt", "line 9", "nine"),
        move("a.txt", "b.txt"),
        task_id="last",
    )
    project.write("b.txt", project.read("b.txt").replace("nine", "mine"))
    for _ in range(2):
        undone = await agent.undo(None)
        assert not undone.complete and "--skip" in undone.message
        assert project.read("a.txt") == LINES.replace("line 9", "mine") and project.exists("wanted")
    project.write("a.txt", LINES.replace("line 9", "nine"))
    assert (await agent.undo(None)).complete and project.read("a.txt") == LINES
    assert (await agent.redo(None)).complete, "one redo reverses both tries"
    assert project.read("b.txt") == LINES.replace("line 3", "three").replace("line 9", "nine")

    project.write("b.txt", project.read("b.txt").replace("nine", "mine"))
    assert "Gave up the changes to a.txt" in (await agent.undo(None, skip=True)).message
    assert (await agent.undo(None)).files == ("wanted",) and "mine" in project.read("a.txt")


async def test_an_undo_of_changes_that_are_stashed_does_not_use_up_the_turn(project, turn):
    project.write("a.txt", LINES)
    await turn(write("wanted"))
    agent = await turn(edit("a.txt", "line 3", "three"), task_id="last")
    changed = project.read("a.txt")
    project.write("a.txt", LINES)
    assert not (await agent.undo(None)).complete
    project.write("a.txt", changed)
    assert (await agent.undo(None)).complete
    assert project.read("a.txt") == LINES and project.exists("wanted")


async def test_a_preview_and_a_commands_line_name_the_files(project, service, drive):
    project.write("old", "x\n")
    service.script(run("rm old; touch new"), done())
    driver = drive(yes=True)
    await driver.run()
    assert driver.of("tool_finished")[0].summary == "exit code 0; changed 2 files: new, old"
    lines = (await driver.agent.preview_undo(None)).message.split("\n")
    assert sorted(lines[1:]) == ["  delete new", "  restore old"] and project.exists("new")


@pytest.mark.parametrize("typing", ["", "typed\n"])
async def test_an_open_file_gets_its_bom_and_mode_back_and_the_disk_loses_the_change(
    project, editor, turn, typing
):
    path = project.write("a.txt", "\ufeff" + LINES)
    start = picture(project.root)["a.txt"]
    agent = await turn(
        run("tail -c +4 a.txt | sed s/line.3/three/ > b; mv b a.txt; chmod 700 a.txt"), editor=editor
    )
    editor.open("a.txt")
    editor.type("a.txt", editor.text("a.txt") + typing)
    written = path.stat().st_mtime_ns
    assert (await agent.undo(None)).complete
    assert picture(project.root)["a.txt"] == start and editor.text("a.txt") == LINES + typing
    assert path.stat().st_mtime_ns == written, "or the editor would ask about a newer file"
    assert (await agent.redo(None)).complete
    assert editor.text("a.txt") == project.read("a.txt") + typing and "three" in project.read("a.txt")


async def test_undo_saves_no_unsaved_line(project, editor, turn):
    project.write("a.txt", LINES)
    editor.open("a.txt")
    editor.type("a.txt", "draft\n" + LINES)
    agent = await turn(edit("a.txt", "draft\nline 0", "line 0"), editor=editor)
    assert (await agent.undo(None)).complete
    assert editor.text("a.txt") == "draft\n" + LINES and project.read("a.txt") == LINES


@pytest.mark.parametrize(
    ("written", "saved", "is_undone"),
    [
        ("x=3", "x = 3", True),
        ("f('a','b')", 'f(\n    "a",\n    "b",\n)', True),
        ("def f(): pass", "\n\ndef f():\n    pass\n\n", True),
        ("g(x=>1)", "g((x) => 1);", True),
        ("if a:\n  b()\n  c()", "if a:\n    b()\n    c()", True),
        ("if a:\n    b()\n    c()", "if a:\n    b()\nc()", False),
        ("a:\nb: 1", "a:\n  b: 1", False),
        ("rm -r build /cache", "rm -r build/cache", False),
        ("s = 'a ,b'", "s = 'a, b'", False),
        ("x=3", "x = 4", False),
        ("a+b*c", "(a + b) * c", False),
    ],
)
async def test_an_edit_that_was_only_formatted_on_saving_is_still_the_agents(
    project, drive, editor, turn, written, saved, is_undone
):
    project.write("a.txt", LINES)
    editor.open("a.txt")
    await turn(edit("a.txt", "line 3", written), write("new.txt", f"{written}\n"), editor=editor)
    mine = LINES.replace("line 9", "line  9")
    project.write("a.txt", mine.replace("line 3", saved))
    project.write("new.txt", f"{saved}\n")
    undone = await drive().agent.undo(None)
    assert project.read("a.txt") == (mine if is_undone else mine.replace("line 3", saved))
    assert undone.complete == is_undone != project.exists("new.txt") and "unsaved" not in undone.message


async def test_a_formatted_edit_is_undone_beside_a_line_that_the_user_changed(project, drive, turn):
    project.write("a.txt", LINES)
    await turn(edit("a.txt", "line 3", "x=3"))
    project.write("a.txt", LINES.replace("line 3", "x = 3").replace("line 2", "mine"))
    assert (await drive().agent.undo(None)).complete
    assert project.read("a.txt") == LINES.replace("line 2", "mine")


async def test_a_command_in_a_second_folder_is_listed_and_undone(project, service, drive, tmp_path):
    project.write(other := tmp_path.resolve() / "other/a.txt", "old\n")
    driver = drive(yes=True)
    driver.client.other_folders = [other.parent]
    service.script(run("cd ../other; echo new > a.txt; touch b.txt"), done())
    assert (await driver.run()).changed == (other.as_posix(), other.with_name("b.txt").as_posix())
    assert "+new" in await driver.agent.diff(None) and (await drive().agent.undo(None)).complete
    assert list(other.parent.iterdir()) == [other] and other.read_text() == "old\n"


@pytest.mark.parametrize("redoing", [False, True])
async def test_an_undo_or_a_redo_that_was_killed_is_finished_by_the_next(
    project, drive, turn, monkeypatch, redoing
):
    for name in "abcd":
        project.write(name, "old\n")
    await turn(write("wanted"))
    agent = await turn(run("for f in a b c d; do echo new > $f; done"), task_id="last")
    if redoing:
        await agent.undo(None)
    replace_file, budget = disk.replace_file, iter(range(2))

    def dying(*arguments, **options):
        if next(budget, None) is None:
            raise MemoryError
        return replace_file(*arguments, **options)

    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr(disk, "replace_file", dying)
        await (agent.redo(None) if redoing else agent.undo(None))
    later = drive().agent
    if not redoing:
        assert (await later.undo(None)).complete
        assert [project.read(name) for name in "abcd"] == ["old\n"] * 4
    assert (await later.redo(None)).complete
    assert [project.read(name) for name in "abcd"] == ["new\n"] * 4 and project.exists("wanted")


async def test_a_turn_that_is_half_stashed_keeps_its_other_half(project, turn):
    project.write("a.txt", LINES)
    project.git("add", ".")
    project.git("commit", "-qm", "First")
    agent = await turn(edit("a.txt", "line 3", "three"), write("new"))
    project.git("stash")
    undone = await agent.undo(None)
    assert not undone.complete and "a.txt were not there" in undone.message and not project.exists("new")
    project.git("stash", "pop")
    assert (await agent.undo(None)).complete and project.read("a.txt") == LINES


async def test_a_save_in_the_instant_after_an_undo_is_no_conflict(
    project, service, drive, editor, monkeypatch
):
    project.write("a.txt", "0\n-\n-\nend\n")
    typing = Reply(edit("a.txt", "1", "2"), before=lambda: project.write("a.txt", "1\n-\n-\nend!\n"))
    service.script(edit("a.txt", "0", "1"), typing, done())
    driver = drive(editor=editor, yes=True)
    await driver.run()
    editor.open("a.txt")
    on_disk = FileReversal._revert_on_disk

    async def after_a_save(self, *arguments, **options):
        editor.save("a.txt")
        return await on_disk(self, *arguments, **options)

    monkeypatch.setattr(FileReversal, "_revert_on_disk", after_a_save)
    assert (await driver.agent.undo(None)).complete
    assert project.read("a.txt") == "0\n-\n-\nend!\n"
