"""Harmless commands, on files and loopback servers of the test's own."""

import asyncio
import os
import shutil
import signal
import socket
import subprocess
import sys

import pytest

from support import TENON, call, done, eventually, require, wait_for
from tenon.workspace.sandbox import probe, seatbelt
from tenon.workspace.sandbox.policy import SandboxPolicy

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only bubblewrap can be relied on in tests")


def shell(command, **more):
    return call("execute_command", command=command, **more)


def python(code):
    """`-S`, since Python 3.15 complains of a checkout that the sandbox hides, such as one under /tmp."""
    return f'{sys.executable} -S -c "{code}"'


@pytest.fixture
def run(service, drive, home, tmp_path, monkeypatch):
    """Nobody is there to approve, so whatever runs has run unasked."""
    require("bwrap")
    (user := tmp_path / "user").mkdir()
    monkeypatch.setenv("HOME", str(user))

    async def run(*commands, mode=None, **options):
        service.script(*(shell(one) if isinstance(one, str) else one for one in commands), done())
        run.driver = drive(**{"attended": False, "sandbox": True} | options)
        await run.driver.run(mode=mode)
        return service.last.result.text

    run.home = user
    return run


async def test_only_the_workspace_a_private_tmp_and_chosen_folders_are_written(project, run, tmp_path):
    (chosen := tmp_path / "chosen").mkdir()
    line = f"touch made {chosen}/a {tmp_path}/b; echo kept > /tmp/c; touch /etc/tenon-test"
    said = await run(line, "cat /tmp/c; touch /usr/tenon-test", sandbox_write=[str(chosen)])
    assert project.exists("made") and (chosen / "a").exists() and not (tmp_path / "b").exists()
    assert "kept" in said and "sandbox is the likely cause" in said and not os.path.exists("/etc/tenon-test")
    await run.driver.agent.undo(None)
    assert not project.exists("made")


async def test_nothing_that_makes_programs_run_is_changed_or_made(project, run, monkeypatch):
    (
        project.write(".claude/settings.json", "{}"),
        project.write("sub/.git/config", ""),
        project.write("bin/a", ""),
    )
    monkeypatch.setenv("PATH", f"{project.root}/bin:{os.environ['PATH']}")
    writes = "touch .git/hooks/x sub/.git/x .claude/x bin/git .mcp.json; mkdir .tenon"
    said = await run(f"{writes}; mv .claude gone; mv sub gone")
    assert not any(
        map(
            project.exists,
            [".git/hooks/x", "sub/.git/x", ".claude/x", "bin/git", "gone", ".mcp.json", ".tenon"],
        )
    )
    assert "It was moved to" in said and list(project.home.glob("projects/*/set-aside/*/.mcp.json"))


async def test_secrets_are_out_of_reach_also_when_they_are_new_or_moved(project, run, monkeypatch):
    for name in (".env", "deep/PROD.env", "data/pay.csv", "app/.docker/config.json"):
        project.write(name, "private")
    for path in (run.home / ".ssh/id_rsa", run.home / ".netrc", project.home / "keys.txt"):
        project.write(path, "private")
    project.write(run.home / ".local/share/tenon/keys.json", "private")
    (
        project.write(".tenonignore", "/data/pay.csv\nnode_modules/"),
        project.write("node_modules/a/b.pem", "public"),
    )
    monkeypatch.setenv("MY_API_TOKEN", "private"), monkeypatch.setenv("DATABASE_URL", "db://a:private@b")
    monkeypatch.setenv(
        "PATH", f"{run.home}:{project.home}:{os.environ['PATH']}"
    )  # so that /tmp does not hide them

    def add_one(request):
        project.write("deep/late.pem", "private")
        return shell(f"grep -rhs 'p[r]ivate\\|public' . ~ {project.home}; env; cat /proc/*/environ .env")

    said = await run("mv data moved; mv deep other; mv other deep", add_one)
    assert "private" not in said and "public" in said and "look empty" in said


async def test_there_is_only_its_own_loopback_and_no_socket_of_the_host(project, run, monkeypatch):
    monkeypatch.chdir(project.root)
    with socket.create_server(("127.0.0.1", 0)) as port, socket.socket(socket.AF_UNIX) as local:
        local.bind("s"), local.listen()
        reach = (
            f"socket().connect_ex(('127.0.0.1', {port.getsockname()[1]})), socket(AF_UNIX).connect_ex('s')"
        )
        own = "socket().connect_ex(s.getsockname())"
        start = "from socket import *; s = create_server(('127.0.0.1', 0))"
        line = python(f"{start}; print([one == 0 for one in ({reach}, {own})])")
        assert "[False, False, True]" in await run(line)
        assert "[True, False, True]" in await run(line, sandbox_network=True)
        assert "no network" in await run(f"echo > /dev/tcp/127.0.0.1/{port.getsockname()[1]}")


async def test_a_plan_and_an_explorer_run_anything_and_change_nothing(project, service, run):
    project.write("a.txt", "b\na\n")
    assert "a\nb\n" in await run("sort a.txt; touch made", mode="plan")
    await run(call("run_subagent", prompt="Look."), "sort a.txt; touch made", done())
    assert "a\nb\n" in service.requests[-2].result.text and not project.exists("made")


async def test_rules_still_hold_and_the_way_out_asks_plainly(project, service, run):
    assert "deny_commands" in await run("touch a", deny_commands=["touch"])
    await run(shell("touch .git/x", outside_sandbox=True), attended=True, answers=["approve"])
    assert run.driver.approvals[0].title == "Run outside the sandbox: touch .git/x" and project.exists(
        ".git/x"
    )


async def test_a_command_sees_unsaved_text_in_its_encoding(project, run, editor):
    project.write("a.txt", "saved\n".encode("utf-16"))
    editor.type("a.txt", "typed é\n"), editor.type("new.txt", "never saved")
    said = await run("iconv -f utf-16 -t utf-8 a.txt", editor=editor)
    assert "typed é" in said and "changes: new.txt" in said
    assert (project.root / "a.txt").read_bytes().decode("utf-16") == "saved\n" and not project.exists(
        "new.txt"
    )


REWRITE = "text = open('a.txt').read().replace('old', 'new'); open('{}', 'w').write(text)"
REPLACE = python(f"import os; {REWRITE.format('b')}; os.replace('b', 'a.txt')")


@pytest.mark.parametrize(
    "commands",
    [
        ["sed -i s/old/new/ a.txt"],
        ["grep -l old *.txt | xargs sed -i s/old/new/"],
        [python(REWRITE.format("a.txt"))],
        [REPLACE, REPLACE],
    ],
)
async def test_a_commands_change_is_merged_with_unsaved_typing(project, run, editor, commands):
    project.write("a.txt", "old\n-\nend\n")
    editor.type("a.txt", "old\n-\ntyped\n")
    assert "Exit code 0" in await run(*commands, editor=editor)
    assert editor.text("a.txt") == "new\n-\ntyped\n" and "typed" not in project.read("a.txt")
    assert (await run.driver.agent.undo(None)).complete
    assert (editor.text("a.txt"), project.read("a.txt")) == ("old\n-\ntyped\n", "old\n-\nend\n")


@pytest.mark.parametrize("options", [{"yes": True}, {"allow_commands": ["touch"]}])
async def test_no_setting_approves_leaving_the_sandbox(project, run, options):
    assert "nobody is there" in await run(shell("touch made", outside_sandbox=True), **options)
    assert not project.exists("made")


async def test_the_users_new_settings_stay_and_those_that_a_command_names_do_not(project, run, slow_commands):
    turn = asyncio.create_task(run("touch held .mcp.json; until [ -e go ]; do sleep .05; done"))
    await eventually(lambda: project.exists("held"))
    project.write(".vscode/launch.json", "{}"), project.write(".envrc", "export A=1"), project.write("go", "")
    await turn
    assert (
        project.exists(".vscode/launch.json") and project.exists(".envrc") and not project.exists(".mcp.json")
    )
    assert any(".envrc appeared" in notice.text for notice in run.driver.of("notice"))


async def test_an_approved_edit_stays_while_a_background_command_runs(project, run):
    watcher = shell("until [ -e go ]; do sleep .05; done; ls .vscode; touch .envrc", background=True)
    settings = call("write_to_file", path=".vscode/settings.json", content="{}")
    await run(watcher, settings, yes=True)
    project.write("go", "")
    await eventually(lambda: list(project.home.glob("projects/*/set-aside/*/.envrc")))
    assert project.exists(".vscode/settings.json")


async def test_build_caches_follow_unsaved_text_there_and_back(project, service, run, editor):
    project.write("m.py", "v = 1\n"), project.write("Makefile", "out: m.py\n\t@cp m.py out\n")
    line = f"make -s 2>/dev/null; cat out; env -u PYTHONDONTWRITEBYTECODE {python('import m; print(m.v)')}"

    def after(change):
        return lambda request: (change(), shell(line))[1]

    def give_up():
        before = (project.root / "m.py").stat().st_mtime_ns
        editor.open("m.py")
        wait_for(lambda: (project.root / "m.py").stat().st_mtime_ns != before)

    typing = [after(lambda n=n: editor.type("m.py", f"v = {n}\n")) for n in (2, 3)]
    await run(line, *typing, after(give_up), editor=editor)
    assert [one.result.text.split("\n\n")[0] for one in service.requests[1:]] == [
        f"v = {n}\n{n}" for n in (1, 2, 3, 1)
    ]


async def test_git_works_in_a_worktree_and_caches_take_writes(project, run, tmp_path, drive):
    project.write("a.txt", "one\n"), project.write(run.home / ".cache/tool/old", "cached\n")
    (
        project.git("add", "."),
        project.git("commit", "-m", "first"),
        project.git("worktree", "add", str(tmp_path / "w")),
    )
    project.root = (tmp_path / "w").resolve()
    project.write("a.txt", "two\n")
    line = "git status -s; git diff; git log; mkdir -p ${XDG_CACHE_HOME:-~/.cache}/tool/new; git commit -am x"
    said = await run(line)
    assert all(part in said for part in (" M a.txt", "+two", "first")) and "mkdir" not in said
    assert project.git("log", "--format=%s") == "first\n" and not (run.home / ".cache/tool/new").exists()


def beating(project):
    """Whether a process that left its group still holds its lock."""
    return subprocess.run(["flock", "-n", project.root / "beat", "true"]).returncode != 0


@pytest.mark.parametrize("ending", ["cancel", "kill"])
async def test_every_process_ends_with_the_turn_or_with_tenon(project, service, run, ending):
    service.script(shell("setsid flock beat sh -c 'touch begun; sleep 600' & sleep 600"))
    with subprocess.Popen(
        [TENON, "run", "--sandbox", "Go."], cwd=project.root, stdin=subprocess.DEVNULL
    ) as tenon:
        await eventually(lambda: project.exists("begun"))
        assert beating(project)
        tenon.send_signal(signal.SIGINT if ending == "cancel" else signal.SIGKILL)
        await eventually(lambda: not beating(project))


@pytest.mark.parametrize("script", [None, "exit 1", 'while [ "$1" != -- ]; do shift; done; shift; exec "$@"'])
async def test_a_missing_broken_or_leaky_sandbox_runs_nothing_unasked(
    project, run, monkeypatch, tmp_path, script
):
    (fake := tmp_path / "bwrap").write_text(f"#!/bin/sh\n{script}\n")
    fake.chmod(0o755)
    which = shutil.which
    monkeypatch.setattr(
        probe.shutil,
        "which",
        lambda name, **more: (script and str(fake)) if name == "bwrap" else which(name, **more),
    )
    assert "nobody is there" in await run("touch made")
    assert not project.exists("made") and "The sandbox is off" in run.driver.of("notice")[0].text


async def test_a_first_approval_offers_it_and_doctor_tries_it(project, run):
    await run("true", "false", attended=True, answers=["approve"] * 2, sandbox=False)
    assert [any("/sandbox" in tip for tip in approval.tips) for approval in run.driver.approvals] == [
        True,
        False,
    ]
    assert "bwrap holds" in project.tenon("doctor", env={"ANTHROPIC_API_KEY": None}).stdout


def test_no_name_can_change_the_profile_for_macos(tmp_path):
    odd = tmp_path / '") (allow default'
    _, _, profile, *rest = seatbelt.arguments("sandbox-exec", SandboxPolicy(tmp_path, writable=[odd]))
    assert "allow default" not in profile and f"-DP2={odd}" in rest and "(remote ip" not in profile


async def test_guarded_files_that_the_user_checks_out_meanwhile_stay(project, run):
    names = [".husky/pre-commit", ".vscode/tasks.json", ".envrc"]
    for name in names:
        project.write(name, "theirs")
    project.git("add", "-A")
    project.git("commit", "-m", "With tools")
    project.git("rm", "-r", *names)
    tamper = "echo x >> .envrc; touch .vscode/settings.json"
    turn = asyncio.create_task(run(f"touch held; until [ -e go ]; do sleep .05; done; {tamper}"))
    await eventually(lambda: project.exists("held"))
    project.git("checkout", "HEAD", "--", ".")
    project.write("go", "")
    await turn
    assert list(filter(project.exists, names)) == [".husky/pre-commit"]


async def test_a_submodule_opens_no_folder_of_git(project, run):
    project.write(".git/modules/library/config", "")
    project.write("library/.git", "gitdir: ../.git/modules/library\n")
    await run("touch made .git/modules/new")
    assert project.exists("made") and not project.exists(".git/modules/new")
