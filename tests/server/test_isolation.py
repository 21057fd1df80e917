"""What a real server keeps apart: its starter, its clients, and the commands of its tasks."""

import os
import shlex
import stat
import sys
from pathlib import Path

import pytest

from support import TENON, call, done
from support.keychain import FakeKeychain
from tenon.config.keys import store_key
from tenon.config.settings import ServiceSettings
from tenon.ipc.client import join_or_start
from tenon.ipc.control import server_status
from tenon.ipc.hello import Hello

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell and a umask")


def start_server(monkeypatch, **variables):
    with monkeypatch.context() as patch:
        for name, value in variables.items():
            patch.setenv(name, value)
        join_or_start(Hello("control")).close()


def test_libraries_and_programs_get_the_clients_environment(project, service, monkeypatch):
    start_server(monkeypatch, ANTHROPIC_CUSTOM_HEADERS="x-window: starter", ONLY="starter", TZ="Asia/Tokyo")
    project.write("key.txt", service.key)
    project.configure(api_key_command="cat key.txt")
    command = call("execute_command", command='echo "only=$ONLY. server=$PPID."; umask')
    service.script(call("write_to_file", path="new/a.txt", content="x\n"), command, done(), done())

    usual_umask = os.umask(0o027)
    try:
        variables = {"ANTHROPIC_CUSTOM_HEADERS": "x-window: first", "TZ": "Asia/Kolkata"}
        project.tenon("run", "--yes", "Go.", env=variables)
    finally:
        os.umask(usual_umask)
    assert service.last.headers["x-window"] == "first"
    assert "(Asia/Kolkata, UTC+5:30)" in service.last.text
    assert f"only=. server={server_status().pid}.\n0027" in service.last.result.text
    modes = [stat.S_IMODE((project.root / name).stat().st_mode) for name in ("new", "new/a.txt")]
    assert modes == [0o750, 0o640]

    project.tenon("run", "Again.", env={"TZ": None})
    assert len(service.requests) == 4
    assert "x-window" not in service.last.headers
    assert "Asia/Tokyo" not in service.last.text


def test_each_client_opens_its_own_keychain(project, service, monkeypatch, tmp_path):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    start_server(monkeypatch, PYTHONPATH=str(Path(__file__).parents[1]))
    monkeypatch.setenv("FAKE_KEYCHAIN", str(tmp_path / "keychain.json"))
    monkeypatch.setattr("keyring.core._keyring_backend", FakeKeychain())
    assert store_key(ServiceSettings(), service.key)
    service.script("Hello.")
    assert "keychain (No recommended backend" in project.tenon("run", "Hi.").stderr
    desktop = {"PYTHON_KEYRING_BACKEND": "support.keychain.FakeKeychain"}
    finished = project.tenon("run", "Hi.", env=desktop)
    assert "Hello." in finished.stdout, finished.stderr


def test_a_tasks_command_can_neither_approve_nor_stop_the_server(project, service):
    service.script(call("execute_command", command="touch ran"))
    waiting = project.tenon("run", "--detach", "Go.").stdout.strip()
    assert project.tenon("wait", waiting).returncode == 3
    tenon = shlex.quote(str(TENON))
    line = f"env -u TENON_TASK_COMMAND {tenon} approve {waiting}; {tenon} server stop --now"
    service.script(call("execute_command", command=line), done())
    project.tenon("run", "--yes", "Try.")
    assert "cannot answer an approval" in service.last.result.text
    assert "cannot stop Tenon's server" in service.last.result.text
    marked = project.tenon("reject", waiting, env={"TENON_TASK_COMMAND": str(project.home)})
    assert "cannot answer an approval" in marked.stderr
    assert project.tenon("wait", waiting).returncode == 3
    assert not project.exists("ran")

    service.script(done())
    assert project.tenon("approve", waiting).returncode == 0
    assert project.tenon("wait", waiting).returncode == 0
    assert project.exists("ran")
