import json
import os
import shlex
import signal
import subprocess
from pathlib import Path

import pytest

from support import TENON, Reply, call, done, wait_for
from tenon import __version__

WRITE = call("write_to_file", path="new.txt", content="new\n")


def test_only_the_answer_is_on_standard_output(project, replay):
    replay(Reply("First a file.", WRITE), Reply("Nearly there.", done("**Written** \x1b[31m")))
    ran = project.tenon("run", "--yes", "Write it", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert (ran.returncode, ran.stdout) == (0, "**Written** \\x1b[31m\n")
    assert all(text in ran.stderr for text in ("First a file.", "* Write new.txt", "Nearly there."))
    loaded = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert "argparse" in loaded
    assert not loaded & {"rich", "prompt_toolkit", "anthropic", "pygls"}


def test_json_has_one_event_a_line(project, replay):
    replay(WRITE, "Refused.")
    ran = project.tenon("run", "--json", "-", input="\ufeff写一个文件")
    events = [json.loads(line) for line in ran.stdout.splitlines()]
    assert (events[0]["type"], events[0]["prompt"]) == ("turn_started", "写一个文件")
    assert (events[-1]["type"], events[-1]["answer"]) == ("turn_ended", "Refused.")
    assert {event["taskId"] for event in events} == {project.tenon("tasks").stdout.split()[0]}
    assert "--yes" in ran.stderr
    assert not project.exists("new.txt")


def test_a_stopped_task_names_the_command_that_continues_it(project, replay):
    replay(WRITE, "Finished.")
    stopped = project.tenon("--yes", "run", "--max-steps", "1", "Write it")
    assert stopped.returncode == 1
    assert project.exists("new.txt")
    _, *arguments = shlex.split(stopped.stderr.partition("To continue: ")[2])
    assert project.tenon(*arguments).stdout == "Finished.\n"


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ((), "tenon run"),
        (("run", " "), "empty"),
        (("run", "--resume", "nothing", "Go"), "tenon tasks"),
        (("run", "--max-steps", "0", "Go"), "max_steps"),
        (("run", "--provider", "replay", "--model", "absent.json", "Go"), "absent.json"),
        (("demo", "--model", "some-model"), "--provider"),
        (("undo",), "no task"),
    ],
)
def test_wrong_use_exits_with_2(project, arguments, advice):
    ran = project.tenon(*arguments)
    assert (ran.returncode, ran.stdout) == (2, "")
    assert advice in ran.stderr
    assert "Traceback" not in ran.stderr and "To continue" not in ran.stderr


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send one process a signal that it can handle.")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_cancels_the_turn(project, replay, number):
    replay(call("execute_command", command="touch started; sleep 100"))
    with subprocess.Popen(
        [TENON, "run", "--yes", "Wait"], cwd=project.root, stderr=subprocess.PIPE
    ) as running:
        wait_for(lambda: project.exists("started"))
        running.send_signal(number)
        assert b"--resume" in running.communicate(timeout=30)[1]
    assert running.returncode == 130


@pytest.mark.parametrize(("options", "code"), [([], 0), (["--json"], 130)])
def test_a_closed_pipe_gives_no_traceback(project, replay, options, code):
    replay("word " * 50_000)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([TENON, "run", *options, "Talk"], cwd=project.root, **pipes) as running:
        running.stdout.close()
        assert b"Error" not in running.stderr.read()
    assert running.returncode == code


def test_trust_lets_the_folders_settings_count(project, replay):
    replay(WRITE, "Over.")
    project.write(".tenon/config.toml", 'auto_approve = ["edit"]\n')
    assert "tenon trust" in project.tenon("run", "Write it").stderr
    assert not project.exists("new.txt")
    assert ".tenon/config.toml" in project.tenon("trust").stdout
    project.tenon("run", "Write it")
    assert project.exists("new.txt")


def test_version_and_plugin_path(project):
    assert project.tenon("--version").stdout == f"tenon {__version__}\n"
    for editor in ("nvim", "helix", "emacs"):
        folder = Path(project.tenon("path", editor).stdout.strip())
        assert folder.samefile(Path(__file__).parents[2] / "editors" / editor)


def test_a_huge_task_on_standard_input_is_refused(project):
    refused = project.tenon("run", "-", input="y\n" * 5_000_001)
    assert refused.returncode == 2 and "over 10 MB" in refused.stderr


def test_standard_input_is_added_when_asked_for_and_else_warned_of(project, service):
    project.write("a.txt", "content-4711\n")
    service.script(done(), done(), done())
    assert "unread" not in project.tenon("run", "Review.", "-", input="piped @a.txt").stderr
    assert "piped @a.txt" in service.last.text and "content-4711" not in service.last.text
    assert "unread" in project.tenon("run", "Review.", input="piped").stderr
    assert "piped" not in service.last.text
    assert "unread" not in project.tenon("run", "Review.").stderr


def test_a_task_that_starts_with_a_slash_command_is_not_taken_in_silence(project, service):
    service.script(call("write_to_file", path="a.txt", content="a"), done(), done())
    project.tenon("run", "--yes", "/plan tidy up")
    assert not project.exists("a.txt")
    assert "goes to the model as text" in project.tenon("run", "/login is broken").stderr
