"""The git and file layer of a task's worktree."""

import asyncio
import os
import shutil
import stat
import subprocess
from pathlib import Path

import pytest

from tenon.core.errors import UsageError
from tenon.workspace import disk
from tenon.workspace.checkpoints.changes import FileContent
from tenon.workspace.worktrees import comparison, creation
from tenon.workspace.worktrees.git import WorktreeError
from tenon.workspace.worktrees.worktree import Worktree, require_possible, sweep

BODY = b"".join(b"line %d\n" % number for number in range(20))
posix_only = pytest.mark.skipif(os.name == "nt", reason="needs links, modes and sh")


def git(folder, *arguments):
    command = ["git", "--no-optional-locks", "-c", "protocol.file.allow=always", *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def write(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def repository(folder, files, *options):
    write(folder, files)
    git(folder, "init", "-q", "-b", "main", "--template=", *options)
    git(folder, "config", "user.name", 'A "B" \\ C')
    git(folder, "config", "user.email", "user@example.com")
    commit(folder)
    return folder


def commit(folder):
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Work")


def contents(folder, *, with_git=False):
    found = {}
    for path in folder.rglob("*"):
        name = path.relative_to(folder)
        if path.is_symlink():
            found[name] = os.readlink(path)
        elif path.is_file() and (with_git or ".git" not in name.parts):
            found[name] = (path.read_bytes(), path.stat().st_mode)
    return found


async def created(root, unsaved=None):
    worktree = Worktree(root, "task")
    await worktree.create(unsaved or {})
    return worktree


async def summary(worktree):
    return {
        change.name: (change.before and change.before.data, change.after and change.after.data)
        for change in await worktree.changes()
    }


@pytest.fixture
def root(tmp_path):
    files = {"a.txt": BODY, "b.txt": b"b\n", "src/c.txt": b"c\n", ".gitignore": b".env\ndeps/\n*.log\n"}
    return repository(tmp_path.resolve() / "my 项目", files)


@posix_only
async def test_it_is_the_users_state_byte_for_byte_and_the_task_cannot_reach_the_users_git(root, monkeypatch):
    monkeypatch.setattr(creation, "_LEAST_SHARE", 1)
    write(root, {"b.txt": b"stashed\n"})
    git(root, "stash")
    write(root, {"staged.txt": b"staged\n", "a.txt": b"staged\n"})
    git(root, "add", ".")
    write(root, {"a.txt": b"later\n", "新 file": b"\xff\xfe\0", ":odd\nname": b"", "key": b"k", "run": b"r"})
    (root / "key").chmod(0o600)
    (root / "run").chmod(0o755)
    (root / "link").symlink_to("src")
    (root / "b.txt").unlink()
    before = contents(root, with_git=True)

    worktree = await created(root)
    assert contents(worktree.folder) == contents(root)
    assert git(worktree.folder, "status", "-sb") == git(root, "status", "-sb")
    assert await worktree.changes() == []
    assert git(worktree.folder, "stash", "list") == ""
    commit(worktree.folder)
    assert git(worktree.folder, "log", "--format=%an") == 'A "B" \\ C\n' * 2
    git(worktree.folder, "gc", "-q", "--prune=now")
    assert await worktree.compare() == ([], [])
    await worktree.remove()
    assert not worktree.exists and not list(worktree.home.parent.iterdir())
    assert contents(root, with_git=True) == before


@posix_only
async def test_converted_files_keep_their_working_bytes_and_no_filter_or_hook_runs(root, tmp_path):
    git(root, "config", "core.autocrlf", "true")
    git(root, "config", "filter.case.clean", "tr a-z A-Z")
    write(root, {".gitattributes": b"*.up filter=case\n", "x.up": b"lower\n", "crlf.txt": b"1\r\n2\r\n"})
    commit(root)
    alarm = f"touch '{tmp_path}/ran'"
    git(root, "config", "filter.case.clean", alarm)
    git(root, "config", "filter.case.smudge", alarm)
    git(root, "config", "core.fsmonitor", alarm)
    worktree = await created(root)
    assert contents(worktree.folder) == contents(root)
    git(worktree.folder, "config", "core.fsmonitor", alarm)
    write(worktree.folder, {"x.up": b"other\n", "crlf.txt": b"1\n2\n", "new.up": b"new"})
    (worktree.folder / "b.txt").unlink()
    assert await summary(worktree) == {
        "x.up": (b"lower\n", b"other\n"),
        "crlf.txt": (b"1\r\n2\r\n", b"1\n2\n"),
        "new.up": (None, b"new"),
        "b.txt": (b"b\n", None),
    }
    assert not (tmp_path / "ran").exists()


async def test_unsaved_text_is_part_of_the_base(root, tmp_path):
    write(root, {".env": b"saved", ".worktreeinclude": b".env\n"})
    unsaved = {root / name: b"typed" for name in ("a.txt", "new/never saved", ".env", "x.log", ".git/HEAD")}
    worktree = await created(root, unsaved | {tmp_path / "elsewhere": b"typed"})
    typed = {
        path.as_posix() for path, file in contents(worktree.top, with_git=True).items() if b"typed" in file
    }
    assert typed == {"a.txt", "new/never saved", ".env"}
    assert await worktree.changes() == [] and await worktree.left_out() == []
    write(worktree.folder, {"a.txt": BODY})
    assert await summary(worktree) == {"a.txt": (b"typed", BODY)}


@posix_only
@pytest.mark.parametrize("clock_step", [-60, 60], ids=["long after", "at once"])
async def test_every_kind_of_change_is_found_whatever_the_task_did_to_its_git(root, monkeypatch, clock_step):
    monkeypatch.setattr(comparison, "_CLOCK_STEP", clock_step)
    write(root, {"key": b"k", "run": b"r", "same size": b"1", "was file": b"f"})
    worktree = await created(root)
    folder = worktree.folder
    (folder / "a.txt").unlink()
    (folder / "was file").unlink()
    write(folder, {"moved/a.txt": BODY + b"more\n", "same size": b"2", "was file/x": b"\0\1"})
    (folder / "key").chmod(0o600)
    (folder / "run").chmod(0o755)
    shutil.rmtree(folder / "src")
    (folder / "src").symlink_to(root / "src")
    commit(folder)
    repository(folder / "cloned", {"inner.txt": b"inner"})
    shutil.rmtree(folder / ".git")
    for _ in range(2):
        assert await summary(worktree) == {
            "cloned/inner.txt": (None, b"inner"),
            "key": (b"k", b"k"),
            "moved/a.txt": (BODY, BODY + b"more\n"),
            "run": (b"r", b"r"),
            "same size": (b"1", b"2"),
            "src": (None, os.fsencode(root / "src")),
            "src/c.txt": (b"c\n", None),
            "was file": (b"f", None),
            "was file/x": (None, b"\0\1"),
        }
    found = {change.name: change for change in await worktree.changes()}
    assert found["moved/a.txt"].moved_from == "a.txt" and found["src"].after.is_link
    assert [stat.S_IMODE(found[name].after.mode) for name in ("key", "run")] == [0o600, 0o755]


async def test_the_base_of_some_files_moves(root):
    worktree = await created(root)
    write(worktree.folder, {"a.txt": b"task\n", "new.txt": b"new\n"})
    (worktree.folder / "b.txt").unlink()
    merged = {change.name: change.after for change in await worktree.changes()}
    await worktree.move_base(merged)
    assert await worktree.changes() == []
    mode = merged["a.txt"].mode
    await worktree.move_base({"src/c.txt": FileContent(b"user\n", mode), ".gitignore": None})
    assert await summary(Worktree(root, "task")) == {
        "src/c.txt": (b"user\n", b"c\n"),
        ".gitignore": (None, (root / ".gitignore").read_bytes()),
    }


async def test_included_files_come_and_other_ignored_ones_are_named(root):
    ignored = dict.fromkeys(
        (".env", "deps/a/x", "deps/b/x", "new/deps/node_modules/x/.env", "src/x.log"), b"ignored"
    )
    write(root, ignored | {"new/kept.txt": b"", ".worktreeinclude": b".env\n/deps/a\n"})
    worktree = await created(root)
    assert [name for name in ignored if (worktree.folder / name).exists()] == [".env", "deps/a/x"]
    assert worktree.missing == ["deps/", "new/deps/", "src/x.log"]
    write(worktree.folder, {"deps/installed": b""})
    await worktree.mark_set_up()
    write(worktree.folder, dict.fromkeys((".env", "deps/a/x", "y.log", "deps/__pycache__/x"), b"task"))
    assert await worktree.changes() == []
    assert await worktree.left_out() == [".env", "deps/a/x", "y.log"]
    assert await worktree.out_of_reach() == []
    write(worktree.folder, {".gitignore": b""})
    assert not {".env", "deps/a/x"} & (await summary(worktree)).keys()


async def test_a_huge_include_file_is_refused(root):
    write(root, {".worktreeinclude": b"name\n" * 20_001})
    with pytest.raises(UsageError, match="over 100,000 bytes"):
        await created(root)


async def test_a_folder_that_holds_only_an_included_file_can_gain_others(root):
    write(root, {"config/.env": b"e", "logs/x.log": b"", ".worktreeinclude": b".env\n"})
    worktree = await created(root)
    assert worktree.missing == ["logs/x.log"]
    write(worktree.folder, {"config/settings.py": b"new"})
    assert await summary(worktree) == {"config/settings.py": (None, b"new")}


async def test_caches_are_neither_work_nor_missed_even_if_the_project_does_not_ignore_them(root):
    caches = {"src/__pycache__/c.pyc": b"1", ".pytest_cache/.gitignore": b"*", ".pytest_cache/v/x": b""}
    write(root, caches | {".venv/.gitignore": b"*", ".venv/bin/python": b""})
    worktree = await created(root)
    assert worktree.missing == [".venv/"]
    write(worktree.folder, caches | {"src/__pycache__/c.pyc": b"2"})
    assert await worktree.changes() == [] and await worktree.left_out() == []


async def test_files_that_the_worktree_has_lost_are_not_the_tasks_work(root, monkeypatch):
    async def lose_power(texts, source, top, home):
        (top / "a.txt").write_bytes(b"")
        return {}

    monkeypatch.setattr(creation, "_write_unsaved", lose_power)
    worktree = await created(root)
    write(worktree.folder, {"b.txt": b""})
    assert await summary(worktree) == {"b.txt": (b"b\n", b"")}
    assert await worktree.left_out() == ["a.txt"]
    worktree.top.rename(worktree.home / "elsewhere")
    with pytest.raises(WorktreeError, match="was deleted"):
        await worktree.changes()


async def test_a_stored_manifest_of_version_1_opens_and_a_newer_one_is_left_alone(root):
    worktree = await created(root)
    stored = (Path(__file__).parents[1] / "fixtures/worktree-v1.json").read_text(encoding="utf-8")
    (worktree.home / "manifest.json").write_text(stored, encoding="utf-8")
    assert worktree.missing == ["deps/"]
    assert await summary(worktree) == {"b.txt": (None, b"b\n"), "gone.txt": (b"c\n", None)}
    (worktree.home / "manifest.json").write_text('{"version": 2}')
    with pytest.raises(WorktreeError, match="A newer Tenon"):
        await worktree.changes()


async def test_tenons_own_folder_is_not_copied(root, monkeypatch):
    monkeypatch.setenv("TENON_HOME", str(root / "tenon [home]"))
    write(root, {"tenon [home]/keys.json": b"{}", "new.txt": b""})
    worktree = await created(root)
    assert (worktree.folder / "new.txt").exists() and not (worktree.folder / "tenon [home]").exists()


async def test_work_that_the_task_has_shelved_in_git_is_named(root):
    git(root, "checkout", "-qb", "users")
    write(root, {"b.txt": b"user\n"})
    commit(root)
    git(root, "checkout", "-q", "main")
    worktree = await created(root)
    git(worktree.folder, "checkout", "-qb", "topic")
    write(worktree.folder, {"a.txt": b"task\n"})
    commit(worktree.folder)
    assert await worktree.shelved() == []
    write(worktree.folder, {"b.txt": b"task\n"})
    git(worktree.folder, "stash")
    git(worktree.folder, "checkout", "-q", "main")
    assert await worktree.changes() == []
    assert await worktree.shelved() == ["refs/heads/topic", "refs/stash"]


async def test_a_huge_file_is_copied_and_its_change_is_named(root, monkeypatch):
    monkeypatch.setattr(disk, "MOST_BYTES", 5000)
    write(root, {"data.bin": b"0" * 6000})
    worktree = await created(root)
    assert contents(worktree.folder) == contents(root)
    write(worktree.folder, {"data.bin": b"1" * 6000, "more.bin": b"2" * 6000})
    assert await worktree.changes() == []
    assert await worktree.left_out() == await worktree.out_of_reach() == ["data.bin", "more.bin"]


async def test_a_project_in_a_subfolder(root):
    write(root, {"deps/x": b"", "src/.env": b"e", "src/.worktreeinclude": b"/.env\n"})
    worktree = await created(root / "src")
    assert worktree.folder == worktree.top / "src" and worktree.source_top == root
    assert (worktree.folder / ".env").exists() and worktree.missing == ["../deps/"]
    write(worktree.top, {"b.txt": b"outside\n", "src/c.txt": b"inside\n"})
    assert await summary(worktree) == {"c.txt": (b"c\n", b"inside\n")}
    assert await worktree.left_out() == await worktree.out_of_reach() == ["../b.txt"]
    assert ((await worktree.keep_aside(1, ["../b.txt"])).parent / "b.txt").read_bytes() == b"outside\n"
    await worktree.create({})
    await worktree.bring_back(1)
    await worktree.mark_set_up()
    assert await worktree.out_of_reach() == ["../b.txt"]
    git(root / "src", "init", "-q")
    assert Worktree.containing(worktree.folder / "c.txt").folder == worktree.folder
    assert Worktree.containing(root) is None


async def test_submodules_come_with_their_local_changes_and_need_no_remote(root, tmp_path):
    library = repository(tmp_path / "library", {"lib.txt": b"lib\n", ".gitignore": b"built\n"})
    for name in ("lib", "unused"):
        git(root, "submodule", "add", "-q", str(library), name)
    commit(root)
    git(root, "submodule", "deinit", "-q", "unused")
    library.rename(tmp_path / "unreachable")
    write(root, {"lib/lib.txt": b"local\n", "lib/built": b"", ".worktreeinclude": b"!\nlib/built\n"})
    worktree = await created(root)
    assert contents(worktree.folder) == contents(root) and worktree.missing == ["unused/"]
    for folder in (".", "lib"):
        assert git(worktree.folder / folder, "status", "-sb") == git(root / folder, "status", "-sb")
    write(worktree.folder, {"lib/lib.txt": b"task\n", "lib/new.log": b"new\n", "unused/fetched": b""})
    assert await summary(worktree) == {
        "lib/lib.txt": (b"local\n", b"task\n"),
        "lib/new.log": (None, b"new\n"),
    }


@pytest.mark.parametrize("kind", ["linked", "shared", "shallow", "sparse", "conflict", "sha256", "worktree"])
async def test_unusual_repositories(root, tmp_path, kind):
    other = tmp_path.resolve() / "other"
    write(root, {"b.txt": b"second\n"})
    commit(root)
    if kind == "linked":
        git(root, "worktree", "add", "-q", "--detach", str(other))
        git(other, "update-index", "--split-index")
    elif kind == "sha256":
        repository(other, {"a.txt": BODY}, "--object-format=sha256")
    elif kind == "worktree":
        other = (await created(root)).folder
    elif kind == "conflict":
        other = root
        git(root, "checkout", "-qb", "topic", "HEAD~")
        write(root, {"b.txt": b"topic\n"})
        commit(root)
        with pytest.raises(subprocess.CalledProcessError):
            git(root, "rebase", "main")
    else:
        option = {"shared": "--shared", "shallow": "--depth=1", "sparse": "--sparse"}[kind]
        git(root, "clone", "-q", option, "." if kind == "shared" else root.as_uri(), str(other))
    worktree = Worktree(other, "second", root)
    await worktree.create({})
    assert contents(worktree.folder) == contents(other)
    for question in (["status", "-sb"], ["log", "--oneline"]):
        assert git(worktree.folder, *question) == git(other, *question)
    write(worktree.folder, {"a.txt": b"task\n"})
    assert await summary(worktree) == {"a.txt": (BODY, b"task\n")}


@pytest.mark.parametrize("can_link", [True, False])
async def test_the_work_outlives_the_users_objects(root, monkeypatch, can_link):
    def refuse(source, target):
        raise OSError("another file system")

    git(root, "repack", "-adq")
    if not can_link:
        monkeypatch.setattr(os, "link", refuse)
    worktree = await created(root)
    write(worktree.folder, {"a.txt": b"task\n"})
    git(root, "checkout", "-q", "--orphan", "rewritten")
    write(root, {"a.txt": b"rewritten\n"})
    commit(root)
    git(root, "branch", "-D", "main")
    git(root, "reflog", "expire", "--expire=now", "--all")
    git(root, "gc", "-q", "--prune=now")
    assert await summary(worktree) == {"a.txt": (BODY, b"task\n")}
    assert "-line 0" in git(worktree.folder, "diff", "HEAD")


async def test_it_says_why_there_can_be_no_worktree(root, tmp_path, monkeypatch):
    write(tmp_path, {"plain/a": b""})
    with pytest.raises(UsageError, match="needs a git repository"):
        await require_possible(tmp_path / "plain")
    git(tmp_path / "plain", "init", "-q")
    with pytest.raises(UsageError, match="needs a commit"):
        await created(tmp_path / "plain")
    write(root, {"deps/a": b""})
    with pytest.raises(UsageError, match="ignores this folder"):
        await require_possible(root / "deps")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(UsageError, match="needs the git program"):
        await require_possible(root)


async def test_what_a_crash_leaves_is_made_again_or_swept_and_work_never_is(root):
    worktrees = {name: Worktree(root, name) for name in ("kept", "half made", "half removed")}
    await asyncio.gather(*(worktree.create({}) for worktree in (*worktrees.values(), worktrees["kept"])))
    for name in ("half made", "half removed"):
        (worktrees[name].home / "manifest.json").unlink()
        write(worktrees[name].home, {"base.git/index.lock": b"", f"{root.name}/a.txt": b"half"})
    await worktrees["half made"].create({})
    assert contents(worktrees["half made"].folder) == contents(root)
    (worktrees["kept"].home / "manifest.json").write_bytes(b"")
    await sweep(root)
    assert sorted(os.listdir(worktrees["kept"].home.parent)) == ["half made", "kept"]
    with pytest.raises(WorktreeError, match="damaged"):
        await worktrees["kept"].changes()


async def test_a_creation_is_not_swept_and_leaves_nothing_when_cancelled(root, monkeypatch):
    is_halfway = asyncio.Event()

    async def stall(*arguments):
        is_halfway.set()
        await asyncio.Event().wait()

    monkeypatch.setattr(creation, "_write_unsaved", stall)
    worktree = Worktree(root, "task")
    job = asyncio.create_task(worktree.create({}))
    await is_halfway.wait()
    await sweep(root)
    assert (worktree.folder / "a.txt").exists() and not worktree.exists
    job.cancel()
    await asyncio.wait([job])
    assert not worktree.home.exists()
