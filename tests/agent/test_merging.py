"""Merging a worktree into its project, discarding it, and taking either back."""

import asyncio
import json
import os
import random
import shutil
import time
from pathlib import Path

import pytest

from support import FakeEditor, call, done, edit
from tenon.agent.slash_commands import submit
from tenon.core.client_environment import ClientEnvironment
from tenon.core.errors import TenonError
from tenon.core.user_message import UserMessage
from tenon.task import expiry
from tenon.tools.actions import content_changes
from tenon.workspace import disk
from tenon.workspace.worktrees.worktree import sweep

BODY = "".join(f"line {number}\n" for number in range(1, 10))


@pytest.fixture
def begin(project, service, drive):
    """Commits the project, and runs a turn in a worktree. Gives the driver and the worktree's folder."""
    project.write("a.txt", BODY)

    async def run(*calls, **options):
        project.git("add", ".")
        project.git("commit", "-qm", "Begin", "--allow-empty")
        service.script(*(calls or [call("list_files", path=".")]), done())
        driver = drive(yes=True, **options)
        await driver.run(worktree=True)
        return driver, Path(driver.agent.state(driver.task_id).worktree)

    return run


def change(number, word="task"):
    return edit("a.txt", f"line {number}", f"{word} {number}")


def body(**lines):
    """Gives `BODY` with the word of line 2 replaced for `at2`, and so on."""
    return "".join(f"{lines.get(f'at{number}', 'line')} {number}\n" for number in range(1, 10))


def tree(root):
    """Gives every file with its bytes and mode, every link with its target, and every folder."""
    found = {}
    for path in root.rglob("*"):
        name = path.relative_to(root).as_posix()
        if name.split("/")[0] == ".git":
            continue
        if path.is_symlink():
            found[name] = os.readlink(path)
        else:
            found[name] = "folder" if path.is_dir() else (path.read_bytes(), path.stat().st_mode)
    return found


@pytest.mark.skipif(os.name == "nt", reason="It needs links and modes.")
async def test_every_kind_of_change_is_discarded_merged_undone_and_redone(project, begin):
    for name in ("gone/only.txt", "run.sh", "to_folder", "to_file/deep/x", "to_link", "旧 name.txt", "nest"):
        project.write(name, f"text of {name}\n" * 5)
    project.write("logo.bin", b"\0\1")
    project.write("latin.txt", "déjà vu, très élégant\n".encode("latin-1"))
    project.write("dos.txt", "\ufeffone\r\ntwo\r\n")
    (project.root / "from_link").symlink_to("gone")
    driver, folder = await begin()
    shutil.rmtree(folder / "gone")
    (folder / "run.sh").chmod(0o755)
    (folder / "to_folder").unlink()
    project.write(folder / "to_folder/new.txt", "inside\n")
    shutil.rmtree(folder / "to_file")
    project.write(folder / "to_file", "a file now\n")
    (folder / "to_link").unlink()
    (folder / "to_link").symlink_to("a.txt")
    (folder / "from_link").unlink()
    project.write(folder / "from_link/only.txt", "no longer behind a link\n")
    (folder / "旧 name.txt").rename(folder / "新 name.txt")
    (folder / "nest").rename(folder / "draft")
    (folder / "nest").mkdir()
    (folder / "draft").rename(folder / "nest/nest")
    project.write(folder / "logo.bin", b"\0\2")
    project.write(folder / "latin.txt", "déjà vu, très élégant\n")
    project.write(folder / "dos.txt", "\ufeffone\r\n2\r\n")
    before = tree(project.root)
    wanted = tree(folder)

    await driver.agent.discard(None)
    report = await driver.agent.undo(None)
    assert report.complete and tree(folder) == wanted, report.message
    report = await driver.agent.merge(None)
    assert report.complete, report.message
    assert tree(project.root) == wanted and not folder.exists()
    report = await driver.agent.undo(None)
    assert report.complete, report.message
    assert "logo.bin" in report.files and str(project.root) not in report.message
    assert tree(project.root) == before and tree(folder) == wanted
    assert driver.agent.state(driver.task_id).unmerged
    report = await driver.agent.redo(None)
    assert report.complete, report.message
    assert tree(project.root) == wanted and not folder.exists()


async def test_a_move_takes_the_users_edits_along(project, begin):
    driver, _ = await begin(change(2), call("move_file", path="a.txt", new_path="b.txt"))
    project.write("a.txt", body(at8="mine"))
    assert (await driver.agent.merge(None)).complete
    assert project.read("b.txt") == body(at2="task", at8="mine") and not project.exists("a.txt")
    (merged,) = await driver.agent.changed_files(None)
    assert (merged.uri, merged.moved_from) == (project.uri("b.txt"), "a.txt")
    await driver.agent.undo(None)
    assert project.read("a.txt") == body(at8="mine") and not project.exists("b.txt")


async def test_a_conflict_is_left_until_the_task_has_resolved_it(project, service, begin):
    project.write("logo.bin", b"\0base")
    driver, folder = await begin(change(2), change(8))
    project.write(folder / "logo.bin", b"\0task")
    project.write("logo.bin", b"\0mine")
    project.write("a.txt", body(at2="mine"))
    agent = driver.agent

    report = await agent.merge(None)
    assert not report.complete and report.conflicts == ("a.txt", "logo.bin")
    assert agent.state(driver.task_id).conflicts == agent.tasks()[0].conflicts == report.conflicts
    assert project.read("a.txt") == body(at2="mine", at8="task")
    diff = await agent.diff(None)
    assert "+task 2" in diff and "+task 8" not in diff

    service.script(done())
    await submit(agent, UserMessage("/merge resolve"), driver.task_id)
    await driver.finish()
    assert "logo.bin.tenon-conflict" in service.last.text and not agent.state(driver.task_id).conflicts
    marked = "<<<<<<< the user's version\nmine 2\n=======\ntask 2\n>>>>>>> the task's version\n"
    assert project.read(folder / "a.txt") == body(at8="task").replace("line 2\n", marked)
    assert not (await agent.merge(None)).files, "The model has resolved nothing yet."

    project.write(folder / "a.txt", body(at2="both", at8="task"))
    (folder / "logo.bin.tenon-conflict").replace(folder / "logo.bin")
    assert (await agent.merge(None)).complete
    assert (project.read("a.txt"), project.read("logo.bin")) == (body(at2="both", at8="task"), "\0task")


async def test_conflicts_over_whole_files_keep_the_users_side_when_handed_over(project, begin):
    for name in ("i_deleted", "task_deleted", "task_moved"):
        project.write(name, f"text of {name}\n")
    driver, folder = await begin()
    (project.root / "i_deleted").unlink()
    for name in ("task_deleted", "both_made", "target", "in_the_way"):
        project.write(name, "mine\n")
    (folder / "task_deleted").unlink()
    (folder / "task_moved").rename(folder / "target")
    for name in ("i_deleted", "both_made", "in_the_way/file"):
        project.write(folder / name, f"the task's {name}\n")
    before = tree(project.root)

    report = await driver.agent.merge(None, resolve=True)
    assert report.conflicts == ("both_made", "i_deleted", "in_the_way/file", "target", "task_deleted")
    diff = await driver.agent.diff(None)
    assert all(f"+the task's {name}" in diff for name in ("i_deleted", "both_made", "in_the_way/file"))
    assert not (await driver.agent.merge(None)).complete
    assert tree(project.root) == before


async def test_an_undone_handover_lets_no_merge_overwrite_the_users_lines(project, begin):
    driver, folder = await begin(change(2))
    project.write("a.txt", body(at2="mine"))
    await driver.agent.merge(None, resolve=True)
    await driver.agent.undo(None)
    assert project.read(folder / "a.txt") == body(at2="task")
    assert (await driver.agent.merge(None)).conflicts == ("a.txt",)
    assert project.read("a.txt") == body(at2="mine")


async def test_a_task_goes_on_after_a_merge_and_its_steps_are_one_stack(project, service, begin):
    driver, folder = await begin(change(2))
    agent = driver.agent
    await agent.merge(None)
    assert "+task 2" in await agent.diff(None)
    service.script(change(5), done())
    await driver.run(task_id=driver.task_id)
    assert "merged into their own folder your work on a.txt" in service.last.text
    assert "+task 2" not in await agent.diff(None)
    await agent.merge(None)
    assert project.read("a.txt") == body(at2="task", at5="task")

    await agent.undo(None)
    await agent.undo(None)
    assert project.read("a.txt") == project.read(folder / "a.txt") == body(at2="task")
    await agent.undo(None)
    assert project.read("a.txt") == BODY and "+task 2" in await agent.diff(None)
    service.script(change(8), done())
    await driver.run(task_id=driver.task_id)
    assert "They have undone that" in service.last.text
    await agent.merge(None)
    assert project.read("a.txt") == body(at2="task", at8="task")

    await agent.rewind(None, 1)
    assert project.read("a.txt") == BODY and await agent.diff(None) == ""
    await agent.redo(None)
    assert project.read("a.txt") == body(at2="task", at8="task") and not folder.exists()


async def test_a_merge_meets_typing_on_both_sides_and_outlives_its_buffer(project, begin):
    editor = FakeEditor(project.root)
    editor.open("a.txt")
    driver, folder = await begin(change(2), editor=editor)
    editor.open(folder / "a.txt")
    editor.type(folder / "a.txt", body(at2="task", at5="reviewed"))
    assert "+reviewed 5" in await driver.agent.diff(None)
    editor.before_apply = lambda: editor.type("a.txt", body(at8="mine"))
    assert (await driver.agent.merge(None)).complete
    assert editor.text("a.txt") == body(at2="task", at5="reviewed", at8="mine")
    assert project.read("a.txt") == BODY and not folder.exists()

    editor.close("a.txt")
    assert "tenon redo" in (await driver.agent.merge(None)).message
    await driver.agent.redo(None)
    assert project.read("a.txt") == body(at2="task", at5="reviewed")


async def test_typing_on_the_merged_line_at_the_last_moment_is_a_conflict(project, begin):
    editor = FakeEditor(project.root)
    editor.open("a.txt")
    project.write("gone.txt", "gone\n")
    driver, _ = await begin(change(2), call("delete_file", path="gone.txt"), editor=editor)
    editor.before_apply = lambda: editor.type("a.txt", body(at2="mine"))
    report = await driver.agent.merge(None)
    assert (report.files, report.conflicts) == (("gone.txt",), ("a.txt",))
    assert editor.text("a.txt") == body(at2="mine") and not project.exists("gone.txt")


async def test_a_failed_write_and_a_crash_lose_neither_side(project, begin, drive, monkeypatch):
    driver, folder = await begin(change(2))
    project.write(folder / "new/b.txt", "new\n")
    project.write("a.txt", body(at8="mine"))
    before = tree(project.root)
    replace_content = content_changes.replace_content

    def fail_on_the_new_file(path, old, new):
        if old is None:
            raise OSError(28, "No space left on device")
        return replace_content(path, old, new)

    with monkeypatch.context() as patch:
        patch.setattr(content_changes, "replace_content", fail_on_the_new_file)
        with pytest.raises(TenonError, match="No space left"):
            await driver.agent.merge(None)
    assert tree(project.root) == before

    # This is how a crash leaves the merge between its two files.
    log = driver.agent.runner.task(None).log_path
    log.write_bytes(b"".join(log.read_bytes().rpartition(b'"edit_began"}\n')[:2]))
    project.write("a.txt", body(at2="task", at8="mine"))
    restarted = drive().agent
    assert (await restarted.merge(None)).files == ("new/b.txt",)
    assert project.read("a.txt") == body(at2="task", at8="mine")
    await restarted.undo(None)
    assert tree(project.root) == before


async def test_a_discard_names_its_work_and_can_be_undone(project, service, begin):
    driver, folder = await begin(change(2))
    project.write(folder / "new.bin", b"\0")
    wanted = tree(folder)
    report = await driver.agent.discard(None)
    assert report.files == ("a.txt", "new.bin") and not folder.exists()
    assert await driver.agent.diff(None) == ""
    project.write("a.txt", body(at2="mine"))
    await driver.agent.undo(None)
    assert tree(folder) == wanted and project.read("a.txt") == body(at2="mine")
    await driver.agent.redo(None)
    assert not folder.exists()
    service.script(done())
    await driver.run(task_id=driver.task_id)
    assert "The user discarded your work on a.txt, new.bin." in service.last.text


@pytest.mark.skipif(os.name == "nt", reason="The hook is a POSIX command.")
async def test_rules_hooks_and_bounds_hold(project, begin):
    project.write(".claude/settings.json", json.dumps({"permissions": {"deny": ["Edit(./denied.txt)"]}}))
    project.write(".gitignore", "notes.log\n")
    driver, folder = await begin(call("write_to_file", path="notes.log", content="ignored\n"))
    guard = {"type": "command", "command": "if grep -q guarded.txt; then echo Not that >&2; exit 2; fi"}
    hooks = {"hooks": {"PreToolUse": [{"matcher": "Write", "hooks": [guard]}]}}
    project.write(project.home / "hooks.json", json.dumps(hooks))
    for name in ("denied.txt", "guarded.txt", ".tenon/config.toml"):
        project.write(folder / name, "# text\n")

    report = await driver.agent.merge(None)
    assert (report.files, report.doubtful) == (("notes.log",), (".tenon/config.toml",))
    assert "Not that" in report.message and "forbids" in report.message
    report = await driver.agent.merge(None, protected=True)
    assert report.files == (".tenon/config.toml",) and not report.complete
    assert not project.exists("denied.txt") and not project.exists("guarded.txt")


async def test_only_the_user_merges_and_only_between_turns(project, service, begin, drive):
    waiting = call("execute_command", command="sleep 60", background=True)
    driver, _ = await begin(change(2), waiting)
    command = drive(beside=driver)
    command.client.environment = ClientEnvironment(dict(os.environ), "", 0o022, is_task_command=True)
    for attempt in (command.agent.merge, command.agent.discard):
        with pytest.raises(TenonError, match="A command that a task runs cannot"):
            await attempt(None)

    service.script(call("ask_followup_question", question="Which?"), done())
    await driver.start(task_id=driver.task_id)
    question = await driver.until("question_asked")
    with pytest.raises(TenonError, match="still working"):
        await driver.agent.merge(None)
    driver.agent.reply(question.id, "That.")
    await driver.finish()

    service.script(done())
    await drive(beside=driver).run()  # This newer task has nothing to merge.
    assert "Stopped background command 1" in (await driver.agent.merge(None)).message
    assert project.read("a.txt") == body(at2="task")


async def test_a_worktree_that_was_deleted_by_hand_can_be_discarded(begin):
    driver, folder = await begin(change(2))
    shutil.rmtree(folder)
    assert (await driver.agent.discard(None)).complete
    assert not driver.agent.tasks()[0].unmerged


@pytest.mark.parametrize("step", ["merge", "discard"])
async def test_what_no_checkpoint_holds_is_kept_as_long_as_checkpoints(project, service, begin, step):
    project.write(".gitignore", ".env\n*.log\n")
    project.write(".worktreeinclude", ".env\n")
    project.write(".env", "A=1\n")
    project.write("old/b.txt", "b\n")
    driver, folder = await begin(change(2))
    agent = driver.agent
    unique = {".env": "A=2\n", "note.log": "mine\n", "new/.git/HEAD": "x\n", "old/.git/HEAD": "y\n"}
    for name, text in unique.items():
        project.write(folder / name, text)

    for _ in range(2):
        report = await getattr(agent, step)(None)
        assert report.complete and all(name in report.message for name in unique), report.message
        assert "kept for 30 days in" in report.message and not folder.exists()
        await agent.undo(None)
        assert {name: project.read(folder / name) for name in unique} == unique
        service.script(call("list_files", path="."), done())
        await driver.run(task_id=driver.task_id)  # This sets the new worktree up.
    await agent.redo(None)
    places = folder.parents[2] / "kept-worktrees"
    assert {path.read_text() for path in places.rglob("note.log")} == {"mine\n"} and not folder.exists()
    almost_expired = time.time() - expiry.LIFETIME + expiry.DAY
    for place in places.iterdir():
        os.utime(place, (almost_expired, almost_expired))
    await sweep(project.root)
    assert list(places.rglob("note.log"))
    for place in places.iterdir():
        os.utime(place, (0, 0))
    await sweep(project.root)
    assert not list(places.iterdir())
    assert "have expired" in (await agent.undo(None)).message


async def test_work_that_a_merge_cannot_bring_stays_unmerged(project, begin, monkeypatch):
    monkeypatch.setattr(disk, "MOST_BYTES", 5000)
    driver, folder = await begin(change(2))
    agent = driver.agent
    project.write(folder / "huge.bin", "1" * 6000)
    for mine in (body(at2="mine"), BODY, body(at2="task")):
        project.write("a.txt", mine)
        report = await agent.merge(None)
        assert "huge.bin" in report.message and not report.complete and agent.tasks()[0].unmerged
    assert "no unmerged work" not in (await agent.discard(None)).message
    await agent.undo(None)
    assert (folder / "huge.bin").exists() and project.read("a.txt") == body(at2="task")


@pytest.mark.skipif(os.name == "nt", reason="The setup is a POSIX command.")
async def test_a_file_of_the_setup_that_the_task_changes_is_merged_whole(project, begin):
    driver, folder = await begin(
        worktree_setup="for name in a new same alone; do echo ran >> $name.txt; done"
    )
    project.write("same.txt", "ran\n")
    wanted = {"a.txt": BODY + "ran\ntask\n", "new.txt": "ran\ntask\n", "same.txt": "ran\ntask\n"}
    for name, text in wanted.items():
        project.write(folder / name, text)
    report = await driver.agent.merge(None)
    assert report.complete and {name: project.read(name) for name in report.files} == wanted


async def test_a_discard_of_nothing_but_a_stash_is_undone_by_itself(project, begin):
    driver, folder = await begin(change(2))
    project.git("-C", str(folder), "stash")
    assert "refs/stash" in (await driver.agent.discard(None)).message
    assert (await driver.agent.undo(None)).complete
    project.git("-C", str(folder), "stash", "pop")
    assert project.read(folder / "a.txt") == body(at2="task")


async def test_a_deletion_that_was_handed_over_stays_in_conflict(project, begin):
    driver, folder = await begin(call("delete_file", path="a.txt"))
    project.write("a.txt", body(at2="mine"))
    await driver.agent.merge(None, resolve=True)
    report = await driver.agent.merge(None)
    assert not report.complete and "deletion" in report.message
    for name in ("a.txt", "a.txt.tenon-conflict"):
        (folder / name).unlink()
    assert (await driver.agent.merge(None)).complete and not project.exists("a.txt")


async def test_a_lost_merge_can_be_made_again_and_a_discarded_one_is_not_redone(project, begin):
    driver, _ = await begin(change(2))
    agent = driver.agent
    await agent.merge(None)
    assert driver.of("notice")[-1].text == "A merge brought 1 file into the project."
    project.git("checkout", ".")
    assert "--skip" in (await agent.merge(None)).message
    assert (await agent.undo(None, skip=True)).complete
    assert (await agent.merge(None)).files == ("a.txt",)

    assert "in your folder" in (await agent.undo(None)).message
    await agent.discard(None)
    assert not agent.state(driver.task_id).can_redo
    await agent.redo(None)
    assert project.read("a.txt") == BODY


async def test_two_tenons_merge_at_once(project, begin):
    first, _ = await begin(change(2))
    second, _ = await begin(change(8))
    reports = await asyncio.gather(*(driver.agent.merge(driver.task_id) for driver in (first, second)))
    assert all(report.complete for report in reports)
    assert project.read("a.txt") == body(at2="task", at8="task")


@pytest.mark.parametrize("seed", range(int(os.environ.get("MERGE_EXAMPLES", "2"))))
async def test_tasks_typing_merges_and_undos_lose_no_line(project, service, begin, seed):
    """Each change adds a word of its own, as a new line or to an old one, where it may conflict."""
    chance = random.Random(seed)
    editor = FakeEditor(project.root)
    editor.open("a.txt")
    first, _ = await begin(editor=editor)
    second, _ = await begin(beside=first)
    agent = first.agent
    folders = {driver: Path(agent.state(driver.task_id).worktree) for driver in (first, second)}
    undoable = dict.fromkeys(folders, 0)  # the merges since each task's last turn
    users_words = BODY.split()
    tasks_words = {driver: [] for driver in folders}

    def with_word(text, word):
        lines = text.splitlines()
        place = chance.randrange(len(lines))
        lines[place] += chance.choice(" \n") + word
        return "\n".join(lines) + "\n"

    async def work(driver, word):
        def write(request):
            text = with_word(project.read(folders[driver] / "a.txt"), word)
            return call("write_to_file", path="a.txt", content=text)

        service.script(call("read_file", path="a.txt"), write, done())
        await driver.run(task_id=driver.task_id)
        tasks_words[driver].append(word)
        undoable[driver] = 0

    for step in range(14):
        driver = chance.choice([first, second])
        action = chance.choice(["type", "save", "work", "work", "merge", "merge", "undo", "undo"])
        if action == "type":
            users_words.append(f"user{step}")
            editor.type("a.txt", with_word(editor.text("a.txt"), users_words[-1]))
        elif action == "save":
            editor.save("a.txt")
        elif action == "work":
            await work(driver, f"task{step}")
        elif action == "merge":
            undoable[driver] += bool((await agent.merge(driver.task_id)).files)
        elif undoable[driver]:
            undoable[driver] -= 1
            report = await agent.undo(driver.task_id)
            if report.complete and chance.random() < 0.3:
                await agent.redo(driver.task_id)
        seen = set(editor.text("a.txt").split())
        assert seen >= set(users_words), (step, action)
        for owner, words in tasks_words.items():
            assert set(words) - seen <= set((await agent.diff(owner.task_id)).replace("+", " ").split())

    for driver, folder in folders.items():
        if not (await agent.merge(driver.task_id, resolve=True)).complete:
            lines = project.read(folder / "a.txt").splitlines(keepends=True)
            project.write(folder / "a.txt", "".join(line for line in lines if line[0] not in "<=>"))
            assert (await agent.merge(driver.task_id)).complete
    assert set(editor.text("a.txt").split()) == {*users_words, *tasks_words[first], *tasks_words[second]}
