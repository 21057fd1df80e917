"""`tenon serve` hides the loss of its server from the editor."""

import os
import signal
import sys

from support import call, done, edit, kill, wait_for
from tenon.ipc.address import find_address
from tenon.ipc.control import server_status, stop_server


def kill_server():
    kill(server_status().pid)


def test_a_killed_server_is_replaced_and_gets_the_unsaved_text(project, service, open_editor):
    project.write("a.py", "é😀 = 1\r\nend\r\n")
    project.configure(auto_approve=["read"])
    editor = open_editor(plugin=True)
    editor.open("a.py")
    editor.type("a.py", "= 1", "= typed-1")
    editor.request("tenon/tasks")

    server = server_status().pid
    assert find_address().editors_file.read_text() == "1"
    if sys.platform != "win32":  # Windows cannot stop a process with a signal.
        os.kill(server, signal.SIGSTOP)
    unanswered = editor.ask("tenon/tasks")
    editor.type("a.py", "typed-1", "typed-12")
    kill(server)
    editor.type("a.py", "typed-12", "typed-123")
    wait_for(lambda: editor.sent("tenon/reconnected"))
    editor.answer_to(unanswered)

    service.script(call("read_file", path="a.py"), done())
    editor.begin()
    wait_for(lambda: len(service.requests) == 2)
    assert "é😀 = typed-123" in service.requests[1].result.text
    assert "typed-1233" not in service.requests[1].result.text
    assert len([answer for answer in editor.sent(None) if answer["id"] == editor.initialize_id]) == 1


def test_what_a_killed_server_began_in_the_editor_is_ended(service, open_editor):
    service.script(call("execute_command", command="touch ran"))
    editor = open_editor()
    editor.begin()
    (dialog,) = wait_for(lambda: editor.sent("window/showMessageRequest"))
    wait_for(lambda: editor.sent("$/progress"))
    kill_server()

    (warning,) = wait_for(lambda: editor.sent("window/showMessage"))
    assert "middle of a turn" in warning["params"]["message"]
    assert editor.sent("$/cancelRequest")[-1]["params"] == {"id": dialog["id"]}
    assert editor.sent("$/progress")[-1]["params"]["value"]["kind"] == "end"
    assert [task["status"] for task in editor.request("tenon/tasks")] == ["interrupted"]


def test_a_stopped_server_returns_at_the_next_message_or_for_unsaved_text(project, open_editor):
    project.write("a.py", "old\n")
    editor = open_editor()
    editor.open("a.py")
    editor.request("tenon/tasks")
    stop_server(now=False)
    assert project.tenon("server", "status").returncode == 1
    assert not find_address().editors_file.exists()

    editor.type("a.py", "old", "new")
    wait_for(server_status)
    editor.request("tenon/tasks")
    (stopped,) = stop_server(now=False)
    assert wait_for(server_status).pid != stopped.pid


def test_an_editor_leaves_without_starting_a_stopped_server(open_editor):
    editor = open_editor()
    editor.answer_to(editor.initialize_id)
    stop_server(now=False)
    assert editor.request("shutdown") is None
    editor.notify("exit")
    assert editor.process.wait(30) == 0
    assert server_status() is None


def test_where_no_server_can_start_the_editor_works_alone(project, open_editor):
    (project.home / "server.key").mkdir()
    editor = open_editor()
    assert editor.request("tenon/tasks") == []
    (warning,) = editor.sent("window/showMessage")
    assert editor.request("tenon/attach")["outlivesWindow"] is False
    assert "server.key" in warning["params"]["message"]
    editor.process.stdin.close()
    assert editor.process.wait(30) == 0


def test_a_server_that_dies_at_each_start_is_given_up(tmp_path, monkeypatch, open_editor):
    (tmp_path / "sitecustomize.py").write_text(
        "import os, sys\n"
        "if 'tenon.daemon' in sys.orig_argv:\n"
        "    print('A line that is no complaint.', flush=True)\n"
        "    sys.addaudithook(lambda event, args: event == 'import' and 'pygls' in args[0] and os._exit(1))\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    editor = open_editor()
    assert "result" in editor.answer_to(editor.initialize_id)
    assert editor.request("tenon/tasks") == []
    (warning,) = editor.sent("window/showMessage")
    assert "keeps ending" in warning["params"]["message"]


def test_an_editor_that_reads_nothing_can_still_write(project, service, open_editor):
    project.write("a.py", "old\n")
    project.configure(auto_approve=["read"])
    editor = open_editor(reads=False)
    editor.open("a.py")
    for _ in range(40):  # Each error repeats the name, so the answers are many times what a pipe holds.
        editor.ask("unknown/" + "x" * 20_000)
    editor.type("a.py", "old", "typed")
    service.script(call("read_file", path="a.py"), done())
    editor.ask("workspace/executeCommand", command="tenon.task", arguments=[{"prompt": "Read it."}])
    wait_for(lambda: len(service.requests) == 2)
    assert "typed" in service.requests[1].result.text


def test_an_edit_goes_to_the_disk_when_the_editor_shuts_down_instead_of_answering(
    project, service, open_editor
):
    project.write("a.py", "size = 1\n")
    project.configure(auto_approve=["read", "edit"])
    editor = open_editor(plugin=True)
    editor.open("a.py")
    service.script(edit("a.py", "= 1", "= 2"), done())
    editor.begin()
    wait_for(lambda: editor.sent("tenon/applyEdit"))

    editor.request("shutdown")

    wait_for(lambda: len(service.requests) == 2)
    assert not service.last.result.is_error, service.last.result.text
    assert project.read("a.py") == "size = 2\n"
