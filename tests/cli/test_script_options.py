"""The options that a script gives `tenon run`."""

import contextlib
import json
import os
import shlex
import signal
import subprocess
import sys

import pytest

from support import TENON, alive, call, wait_for
from tenon.ipc.client import join_or_start
from tenon.ipc.hello import Hello
from tenon_cli.main import _parse
from tenon_cli.options import CliOptions

SECRET = "q7Zp2LmX9vRt4Kd8Wn3B"
# Once `go` appears, this prints more than a pipe holds, and then says that it has survived that.
SERVER = """echo $$ > $1.pid
until [ -e go ]; do sleep 0.05; done
head -c 200000 /dev/zero && touch $1.wrote && exec sleep 60
"""
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="Windows leaves no process running")


def run_command(line, **arguments):
    return call("execute_command", command=line, **arguments)


@pytest.fixture
def servers(project):
    """Gives a function that finds the id of a started `server.sh`, and ends them all afterwards."""
    project.write("server.sh", SERVER)
    yield lambda name: int(wait_for(lambda: project.exists(f"{name}.pid") and project.read(f"{name}.pid")))
    for path in project.root.glob("*.pid"):
        with contextlib.suppress(ProcessLookupError):
            os.kill(int(path.read_text()), signal.SIGKILL)


def test_the_options_add_up_and_come_back_in_the_line_that_continues(tmp_path):
    words = ["--allow", "make", "run", "--allow", "npm test", "--max-cost", "0.5", "--allow-all"]
    options = CliOptions.of(_parse([*words, "--add-dir", str(tmp_path), "--schema", "s.json", "Go"]))
    assert options.settings()["allow_commands"] == ("make", "npm test")
    assert options.settings()["max_cost"] == 0.5
    assert CliOptions.of(_parse(["run", *options.resume_arguments(), "Go on"])) == options


@pytest.mark.parametrize("rule", ["npm test *", "npm test:*"])
def test_a_rule_may_end_in_a_star(rule):
    assert CliOptions.of(_parse(["run", "--allow", rule, "Go"])).allow == ("npm test",)


@pytest.mark.parametrize(
    "words",
    [["--add-dir", "gone"], *(["--allow", rule] for rule in (" ", "make && make test", "*", "git * main"))],
)
def test_a_value_that_could_have_no_effect_is_refused(words, capsys):
    with pytest.raises(SystemExit):
        _parse(["run", *words, "Go"])
    assert repr(words[1]) in capsys.readouterr().err


async def test_a_further_folder_is_named_and_has_secrets_and_undo(drive, service, tmp_path_factory):
    folder = tmp_path_factory.mktemp("库 lib").resolve()
    (folder / ".env").write_text(f"DB_PASSWORD={SECRET}\n")
    quoted = shlex.quote(folder.as_posix())
    write = call("write_to_file", path=str(folder / "new.txt"), content="x\n")
    service.script([write, run_command(f"cut -d= -f2 {quoted}/.e*; touch {quoted}/made")], "Done.")
    driver = drive(attended=False, yes=True)
    driver.client.other_folders = [folder]
    await driver.run()
    assert str(folder) in service.requests[0].section("Other Workspace Folders")
    assert "[secret-" in service.last.text and SECRET not in service.last.text
    assert sorted(os.listdir(folder)) == [".env", "made", "new.txt"]
    await drive(beside=driver).agent.undo(driver.task_id)
    assert os.listdir(folder) == [".env"]


async def test_a_search_names_the_folders_that_it_left_out(drive, service, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lib").resolve()
    (folder / "a.txt").write_text("needle\n")
    searches = [call("search_files", regex="needle"), call("list_files", pattern="*.txt")]
    service.script([*searches, call("search_files", regex="needle", path=str(folder))], "Done.")
    driver = drive()
    driver.client.other_folders = [folder]
    await driver.run()
    *in_root, in_folder = (result.text for result in service.last.results)
    assert all(text.endswith(f"as `path`: {folder.as_posix()}") for text in in_root)
    assert "needle" in in_folder and "not searched" not in in_folder


async def test_a_refused_read_outside_suggests_adding_the_folder(project, drive, service, tmp_path_factory):
    project.write(".env", "A=1\n")
    outside = tmp_path_factory.mktemp("lib") / "a.txt"
    service.script([call("read_file", path=str(outside)), call("read_file", path=".env")], "Done.")
    await drive(attended=False).run()
    assert ["--add-dir" in result.text for result in service.last.results] == [True, False]


def test_a_patch_for_a_further_folder_applies_as_its_warning_says(project, replay, tmp_path_factory):
    file = tmp_path_factory.mktemp("lib").resolve() / "a.txt"
    replay(call("write_to_file", path=str(file), content="x\n"), "Done.")
    project.tenon("run", "--yes", "--add-dir", str(file.parent), "Go")
    diff = project.tenon("diff")
    assert "git apply --unsafe-paths" in diff.stderr
    file.unlink()
    subprocess.run(
        ["git", "apply", "--unsafe-paths"], input=diff.stdout.encode(), cwd=project.root, check=True
    )
    assert file.read_text() == "x\n"


def test_a_failed_remember_leaves_nothing_to_continue(project, replay):
    replay("Unreached.")
    (project.root / "AGENTS.md").write_bytes(b"\0\1\2")
    failed = project.tenon("run", "/remember Use tabs.")
    assert failed.returncode == 1 and "Did not remember" in failed.stderr
    assert "To continue" not in failed.stderr


@posix_only
def test_servers_outlive_a_run_that_ends_well(project, replay, servers):
    project.write("schema.json", '\ufeff{"required": ["ok"]}')
    first = run_command("sh server.sh first & until [ -s first.pid ]; do sleep 0.02; done")
    second = run_command("echo up; exec sh server.sh second", background=True, until="up")
    replay(first, second, "Both run.", '```json\n{"ok":true}\n```')
    finished = project.tenon("run", "--allow-all", "--schema", "schema.json", "Go")
    assert (finished.returncode, finished.stdout) == (0, '{"ok": true}\n')
    project.write("go", "")
    for name in ("first", "second"):
        assert str(servers(name)) in finished.stderr
        wait_for(lambda name=name: project.exists(f"{name}.wrote"))
        assert alive(servers(name))


@posix_only
def test_in_the_server_only_a_good_end_leaves_a_process_and_no_task_gains_rights(project, replay, servers):
    join_or_start(Hello("agent")).close()
    replay(run_command("sh server.sh failed & until [ -s failed.pid ]; do sleep 0.02; done"), "Unreached.")
    stopped = project.tenon("run", "--allow-all", "--max-steps", "1", "Go")
    assert stopped.returncode == 1 and "--allow-all 'Go on'" in stopped.stderr
    wait_for(lambda: not alive(servers("failed")))

    project.write("schema.json", '{"type": "array"}')
    nested = run_command(f"{shlex.quote(str(TENON))} run --allow-all Go 2> refusal")
    replay(nested, run_command("echo up; exec sh server.sh kept", background=True, until="up"), "[1]")
    project.tenon("run", "--detach", "--allow-all", "--schema", "schema.json", "Go")
    assert json.loads(project.tenon("wait").stdout) == [1]
    assert "cannot use --allow-all" in project.read("refusal")
    assert project.tenon("server", "stop").returncode == 0
    project.write("go", "")
    wait_for(lambda: project.exists("kept.wrote"))
