"""Git Bash gets its command through standard input. Any bash can stand in for it."""

import subprocess

import pytest

from support import call, require
from tenon.workspace.shell import processes


@pytest.fixture
def shell(monkeypatch):
    shell = processes.Shell("Git Bash", require("bash"))
    monkeypatch.setattr(processes, "find_shell", lambda: shell)
    return shell


@pytest.mark.parametrize(
    ("command", "output"),
    [
        (r"printf %s 'C:\new\\table' > out", r"C:\new\\table"),
        ("cat > out <<'END'\n  é $HOME\nEND", "  é $HOME\n"),
        ("cat > out; printf after >> out", "after"),
        (f"printf %s {'x' * 20_000} > out", "x" * 20_000),
    ],
    ids=["backslashes", "lines", "no input", "long"],
)
async def test_a_command_arrives_whole(project, service, drive, shell, command, output):
    service.script(call("execute_command", command=f"{command}\nexit 7"), "Done.")
    await drive(yes=True).run()
    assert project.read("out") == output and "7" in service.last.result.text
    assert command not in " ".join(shell.arguments(command))


def test_half_a_command_does_not_run(shell):
    line = "echo ran"
    done = subprocess.run(shell.arguments(line), input=shell.opening(line)[:-1], capture_output=True)
    assert done.returncode and not done.stdout
