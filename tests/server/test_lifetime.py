"""How the server is found, who may reach it, and when it ends."""

import asyncio
import multiprocessing
import os
import shutil
import signal
import stat
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

import tenon
from support import Reply, alive, call, done, wait_for
from tenon.daemon import server as daemon
from tenon.daemon.installation import Installation
from tenon.daemon.listener import ClientListener
from tenon.ipc import address, channel
from tenon.ipc.client import ServerUnavailable, connect, join_or_start
from tenon.ipc.control import server_status, stop_server
from tenon.ipc.hello import Hello

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no sockets or signals for this")


def start():
    join_or_start(Hello("control")).close()
    return server_status().pid


def test_clients_that_start_at_once_get_one_server():
    with ThreadPoolExecutor(4) as pool:
        connections = list(pool.map(join_or_start, [Hello("lsp")] * 4))
    assert server_status().clients == 4
    for connection in connections:
        connection.close()


@posix_only
def test_a_stale_socket_and_an_empty_key_are_replaced():
    killed = start()
    os.kill(killed, signal.SIGKILL)
    wait_for(lambda: not alive(killed))
    assert os.path.exists(address.find_address().path)
    assert server_status() is None
    assert start() != killed

    stop_server(now=False)
    address.key_file().write_bytes(b"")
    assert alive(start())


def test_a_long_odd_and_relative_home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TENON_HOME", os.path.join("我的 home's $dir" + "x" * 100, "y" * 50))
    pid = start()
    assert [report.pid for report in stop_server(now=False)] == [pid]
    wait_for(lambda: not alive(pid))


@posix_only
def test_a_container_that_shares_the_home_has_its_own_server(monkeypatch):
    start()
    with monkeypatch.context() as patch:
        patch.setattr(address, "_container", lambda: ["another"])
        assert server_status() is None
        assert stop_server(now=True) == []
    assert server_status()


@posix_only
def test_only_the_owner_gets_in(tmp_path, monkeypatch):
    start()
    assert stat.S_IMODE(address.socket_folder().stat().st_mode) == 0o700
    assert stat.S_IMODE(address.key_file().stat().st_mode) == 0o600
    assert connect(replace(address.find_address(), key=b"x" * 32), Hello("control")) is None
    assert server_status()

    tmp_path.chmod(0o755)
    with monkeypatch.context() as patch:
        patch.setattr(address, "socket_folder", lambda: tmp_path)
        with pytest.raises(ServerUnavailable, match="not a private folder"):
            start()


async def test_a_peer_that_reads_nothing_is_dropped(monkeypatch):
    monkeypatch.setattr(channel, "MOST_QUEUED", 2**20)
    frozen, ours = multiprocessing.Pipe()
    with frozen:
        sender = channel.Channel(ours)
        for _ in range(8):
            sender.send(b"x" * 2**19)
        async with asyncio.timeout(30):
            assert await sender.receive() is None
            await sender.wait_closed()


async def test_the_server_ends_once_it_has_been_idle(monkeypatch):
    monkeypatch.setattr(daemon, "_CHECK_INTERVAL", 0.01)
    listener = ClientListener(address.make_address())
    running = asyncio.create_task(daemon.Server().run(listener, Installation()))
    with await asyncio.to_thread(join_or_start, Hello("lsp")):
        monkeypatch.setattr(daemon, "IDLE_LIMIT", 0.05)
        ended, _ = await asyncio.wait([running], timeout=0.3)
        assert not ended
    await asyncio.wait_for(running, 30)
    assert server_status() is None


def test_a_project_is_freed_and_the_server_ends_with_its_data_folder(project, open_editor):
    editor = open_editor()
    editor.request("tenon/tasks")
    report = server_status()
    assert report.projects == [str(project.root)]
    editor.close()
    wait_for(lambda: not server_status().projects)

    shutil.rmtree(project.home)
    wait_for(lambda: not alive(report.pid))
    assert not project.home.exists()


@posix_only
def test_editors_move_on_when_the_socket_is_cleaned_away(open_editor):
    editor = open_editor(plugin=True)
    editor.answer_to(editor.initialize_id)
    old = server_status().pid
    os.unlink(address.find_address().path)
    wait_for(lambda: editor.sent("tenon/reconnected"))
    assert server_status().clients == 1
    wait_for(lambda: not alive(old))


@posix_only
def test_stopping_spares_a_background_command_and_sigterm_ends_it(project, service, open_editor):
    project.configure(auto_approve=["command"])
    service.script(call("execute_command", command="echo $$ > pid; exec sleep 600", background=True), done())
    editor = open_editor()
    editor.begin()
    wait_for(lambda: project.exists("pid") and project.read("pid") and not server_status().turns)
    refused = project.tenon("server", "stop")
    assert refused.returncode == 1
    assert "running 1 background command" in refused.stderr

    pid = server_status().pid
    os.kill(pid, signal.SIGTERM)
    wait_for(lambda: not alive(pid) and not alive(int(project.read("pid"))))
    assert server_status() is None


def test_an_upgrade_lets_the_turn_finish_and_then_moves_the_editor(
    tmp_path, monkeypatch, project, service, open_editor
):
    installed = shutil.copytree(Path(tenon.__file__).parent, tmp_path / "site" / "tenon")
    monkeypatch.setenv("PYTHONPATH", str(installed.parent))
    project.configure(auto_approve=["read", "edit"])
    upgraded = threading.Event()
    service.script(Reply(call("write_to_file", path="late.txt", content="x\n"), before=upgraded.wait), done())
    editor = open_editor(plugin=True)
    try:
        editor.answer_to(editor.initialize_id)
        old = server_status().pid
        # The old server has yet to import this module.
        (installed / "lsp/handlers/commands.py").write_text("raise ImportError('a newer Tenon')")
        editor.begin()
        (installed / "__init__.py").write_text('__version__ = "99"')
        warning = project.tenon("server", "status").stderr
        assert f"Another version of Tenon still runs as process {old}, with 1 client, 1 turn" in warning
    finally:
        upgraded.set()
    wait_for(lambda: editor.sent("tenon/reconnected"))
    assert project.read("late.txt") == "x\n"
    assert "with 1 client" in project.tenon("server", "status").stdout
    wait_for(lambda: not alive(old))
