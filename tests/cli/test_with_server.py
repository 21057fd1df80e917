"""`tenon run` beside a server, and the commands for a turn that runs there."""

import contextlib
import json
import subprocess
import sys

import pytest

from support import TENON, alive, call, edit, kill, wait_for
from support.raw_editor import RawEditor
from tenon.ipc.client import join_or_start
from tenon.ipc.control import server_status
from tenon.ipc.hello import Hello
from tenon.task import task as task_module
from tenon_cli.agents.opening import open_agent

TOUCH = call("execute_command", command="touch ran")
GATE = call("execute_command", command="touch begun; until [ -e go ]; do sleep 0.05; done")
HANG = call("execute_command", command="echo $$ > hanging.pid; sleep 600")


@pytest.fixture
def server(project):
    join_or_start(Hello("agent")).close()


def detach(project, *arguments):
    started = project.tenon("run", "--detach", *arguments)
    assert started.returncode == 0, started.stderr
    return started.stdout.strip()


def start(project, *arguments):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([TENON, *arguments], cwd=project.root, text=True, **pipes)


def pid_in(project, name):
    return int(wait_for(lambda: project.exists(name) and project.read(name)))


def statuses(project):
    tasks = map(json.loads, project.tenon("tasks", "--json").stdout.splitlines())
    return {task["id"]: task["status"] for task in tasks}


def test_a_joined_run_loads_none_of_the_agent_and_shows_only_its_own_task(project, replay, server):
    replay(GATE, "First.")
    running = start(project, "run", "--yes", "--json", "Wait")
    wait_for(lambda: project.exists("begun"))
    project.write("other.json", json.dumps({"version": 1, "replies": [{"text": "Second."}]}))
    other = project.tenon("run", "--model", "other.json", "Go", env={"PYTHONPROFILEIMPORTTIME": "1"})
    project.write("go", "")
    events = [json.loads(line) for line in running.communicate()[0].splitlines()]
    assert (other.stdout, events[-1]["answer"]) == ("Second.\n", "First.")
    assert events[0]["type"] == "turn_started" and len({event["taskId"] for event in events}) == 1
    loaded = {line.rpartition("|")[2].strip() for line in other.stderr.splitlines()}
    assert "tenon.ipc.calls" in loaded
    assert not loaded & {"tenon.agent.agent", "tenon.config.settings", "pydantic", "rich"}


def test_a_killed_run_takes_its_turn_and_its_processes_with_it(project, replay, server):
    replay(
        call("execute_command", command="echo $$ > background.pid; sleep 600", background=True),
        call("execute_command", command="sleep 600 > /dev/null 2>&1 & echo $! > stray.pid"),
        HANG,
    )
    running = start(project, "run", "--yes", "Go")
    pids = [pid_in(project, f"{name}.pid") for name in ("background", "stray", "hanging")]
    with join_or_start(Hello("agent")):
        running.kill()
        running.communicate()
        wait_for(lambda: not any(map(alive, pids)), "the end of the processes")
    assert list(statuses(project).values()) == ["stopped"]


def test_run_and_wait_say_how_to_continue_when_the_server_dies(project, replay, server):
    replay(HANG)
    running = start(project, "run", "--yes", "--json", "Go")
    pid_in(project, "hanging.pid")
    kill(server_status().pid)
    output, errors = running.communicate()
    ending = json.loads(output.splitlines()[-1])
    assert (running.returncode, ending["type"], ending["outcome"]) == (1, "turn_ended", "failed")
    assert "server has ended" in errors and f"tenon run --resume {ending['taskId']} --yes" in errors
    waited = project.tenon("wait")
    assert waited.returncode == 1 and "cut off" in waited.stderr and "--resume" in waited.stderr


def test_a_detached_task_is_answered_by_commands(project, replay):
    question = call("ask_followup_question", question="Which colour?")
    replay(call("execute_command", command="touch refused"), TOUCH, question, "Finished.")
    task = detach(project, "Go")
    waited = project.tenon("wait")
    assert (waited.returncode, waited.stdout) == (3, "") and "touch refused" in waited.stderr
    assert "touch refused" in project.tenon("reject", "--reason", "Not that one").stdout
    waited = project.tenon("wait", "--json", task)
    assert json.loads(waited.stdout.splitlines()[-1])["approval"]["subject"] == "touch ran"
    assert "Not that one" in waited.stdout
    assert "touch ran" in project.tenon("approve").stdout
    assert "Which colour?" in project.tenon("wait").stderr
    refused = project.tenon("approve")
    assert refused.returncode == 1 and "asks a question" in refused.stderr
    answered = project.tenon("run", "--resume", task, "Blue")
    assert (answered.returncode, answered.stdout) == (0, "Finished.\n")
    assert project.exists("ran") and not project.exists("refused")
    late = project.tenon("approve", task)
    assert late.returncode == 1 and "is done" in late.stderr


def test_several_waiting_tasks_need_an_id(project, replay):
    replay(TOUCH)
    assert "No task" in project.tenon("cancel").stderr
    first = detach(project, "One")
    project.write("other.json", (project.home / "script.json").read_text())
    second = detach(project, "--model", "other.json", "Two")
    wait_for(lambda: set(statuses(project).values()) == {"waiting"})
    refused = project.tenon("approve")
    assert refused.returncode == 2 and first in refused.stderr and second in refused.stderr
    assert project.tenon("cancel", first[:5]).returncode == 0
    assert statuses(project) == {first: "stopped", second: "waiting"}
    assert project.tenon("wait", first).returncode == 130 and not project.exists("ran")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a process without telling it")
def test_stopping_wait_leaves_the_turn_running(project, replay):
    replay(HANG)
    task = detach(project, "--yes", "Go")
    waiting = start(project, "wait", "--json")
    assert json.loads(waiting.stdout.readline())["type"] == "turn_started"
    waiting.terminate()
    assert f"tenon cancel {task}" in waiting.communicate()[1]
    assert statuses(project) == {task: "running"}


def test_an_approval_of_a_run_may_be_answered_elsewhere(project, replay, server, terminal):
    replay(TOUCH, "Finished.")
    window = terminal("run", "Go")
    window.expect("Allow?")
    project.tenon("approve")
    window.expect("Approved in another window.")
    window.expect("Finished.")
    assert window.exit_code() == 0 and project.exists("ran")


def test_undo_of_a_detached_edit_sees_what_was_typed_in_the_editor(project, replay):
    project.write("a.py", "old = 1\n")
    replay(edit("a.py", "old = 1", "new = 1"), "Edited.")
    task = detach(project, "--yes", "Go")
    wait_for(lambda: "(done, not seen yet)" in project.tenon("tasks").stdout)
    assert project.tenon("wait").stdout == "Edited.\n"
    assert project.tenon("tasks").stdout.endswith("  Go\n")
    with contextlib.closing(RawEditor(project)) as editor:
        editor.open("a.py")
        editor.type("a.py", "new = 1", "typed = 2")
        editor.request("tenon/tasks")
        undone = project.tenon("undo", task)
    # The disk alone would have let the undo through.
    assert undone.returncode == 1 and "a.py, line 1: this has been changed since" in undone.stderr


def test_a_turn_outside_the_server_can_be_waited_for_but_not_cancelled(project, replay):
    replay(GATE, "Alone.")
    running = start(project, "run", "--yes", "Go")
    wait_for(lambda: project.exists("begun"))
    waiting = start(project, "wait")
    refused = project.tenon("cancel")
    project.write("go", "")
    assert refused.returncode == 1 and "outside the server" in refused.stderr
    assert running.communicate()[0] == waiting.communicate()[0] == "Alone.\n"
    assert server_status() is None


async def test_a_turn_that_ends_while_its_log_is_read_has_not_crashed(project, replay, monkeypatch):
    replay(GATE, "Alone.")
    running = start(project, "run", "--yes", "Go")
    wait_for(lambda: project.exists("begun"))

    def let_it_end(log):
        project.write("go", "")
        running.communicate()
        return False

    monkeypatch.setattr(task_module, "is_held", let_it_end)
    agent = open_agent(project.root)
    snapshot = await agent.snapshot(None)
    await agent.close()
    assert not snapshot.state.unfinished and snapshot.events[-1].answer == "Alone."
