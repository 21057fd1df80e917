"""What a terminal and a pipe show while the model is silent or only thinks."""

import io
import threading

from support import TENON, HttpError, Reply, Think, call, eventually
from support.tmux import Tmux
from tenon_cli.views.plain import PlainView


def test_a_terminal_counts_the_silence_and_keeps_a_retrys_reason(project, service):
    gate = threading.Event()
    service.script(HttpError(529, "Overloaded"), Reply("At last.", before=lambda: gate.wait(60)))
    with Tmux([TENON], project.root) as terminal:
        terminal.see(">")
        terminal.enter("Go")
        terminal.see("No answer from the model for")
        assert "Overloaded" in terminal.screen
        gate.set()
        terminal.see("At last.")


async def test_a_pipe_tells_of_silence_now_and_then(service, drive, monkeypatch, capsys):
    monkeypatch.setattr("tenon.agent.turns.activity.SILENCE", 0.05)
    monkeypatch.setattr("tenon_cli.views.plain._SILENCE_NOTICE_INTERVAL", 1)
    gate = threading.Event()
    service.script(HttpError(529, "Overloaded"), Reply("At last.", before=lambda: gate.wait(60)))
    driver, view = drive(), PlainView(io.StringIO())
    task = await driver.start()
    await eventually(lambda: any(state.silent_for and state.detail for state in driver.states))
    gate.set()
    await driver.finish()
    view.show(task, driver.of("retrying")[0])
    for state in driver.states:
        view.show_state(state)
    told = capsys.readouterr().err.splitlines()
    assert "Overloaded" in told[0] and told[1].startswith("No answer from the model for")
    assert len(told) == len(set(told))


async def test_a_running_command_is_no_silence(service, drive, monkeypatch):
    monkeypatch.setattr("tenon.agent.turns.activity.SILENCE", 0.01)
    service.script(call("execute_command", command="sleep 0.2"), "Done.")
    driver = drive(yes=True)
    await driver.run()
    assert {state.activity for state in driver.states if "sleep" in state.detail} == {"Working"}


def test_a_pipe_shows_thinking_where_nothing_else_explains_a_call(project, service):
    listing = call("list_files", path=".")
    service.script([Think("I will look."), listing], [Think("Private."), "Once more.", listing], "Done.")
    done = project.tenon("run", "Go")
    assert done.stdout == "Done.\n"
    assert "I will look." in done.stderr and "Once more." in done.stderr and "Private." not in done.stderr
