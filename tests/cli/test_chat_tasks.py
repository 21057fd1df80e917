"""Several tasks, other windows, rewinding and subagents in the chat, in tmux."""

import os
import re
import signal
import threading

from support import HttpError, Reply, call, edit
from tenon.ipc.control import server_status


def test_rewind_puts_the_message_back(project, service, chat):
    project.write("a.txt", "one\n")
    service.script(edit("a.txt", "one", "two"), "Changed.")
    window = chat("--yes", "Change it")
    window.finish("Changed.")
    window.enter("/rewind 1")
    window.see_input("> Change it")
    assert project.read("a.txt") == "one\n" and "nother window" not in window.scrollback


def test_a_rewound_message_keeps_its_attachment_and_a_deleted_task_is_left(project, service, chat):
    service.script("Seen.", "Seen again.")
    window = chat()
    window.enter("!echo out$((40 + 2))")
    window.see("Attached to your next message")
    window.enter("Look")
    window.finish("Seen.")
    window.enter("/rewind 1")
    window.see_input("> Look")
    window.see("Attached to your next message")
    window.enter("")
    window.finish("Seen again.")
    assert "out42" in service.last.text
    project.tenon("delete", "last")
    window.see("Another window deleted this task.")


def test_a_rewound_plan_is_sent_again_as_a_plan(project, service, chat):
    service.script(
        "A plan.", "Carried out.", call("write_to_file", path="unasked.txt", content="x\n"), "Again."
    )
    window = chat("--yes", "--plan", "Think it over")
    window.finish("A plan.")
    window.enter("/go")
    window.finish("Carried out.")
    window.enter("/rewind 1")
    window.see_input("plan> Think it over")
    window.enter("")
    window.finish("Again.")
    assert not project.exists("unasked.txt")


def test_a_message_that_found_no_model_comes_back(project, chat):
    project.configure(provider="replay", model=str(project.home / "missing.json"))
    window = chat("Change it")
    window.see_input("> Change it")
    window.see("The model did not get this message.")


def test_a_task_out_of_sight_gives_a_sign_when_it_waits_fails_or_ends(project, service, chat):
    gates = [threading.Event() for _ in range(3)]

    def fail(request):
        gates[2].wait(60)
        return HttpError(401, "Bad key")

    service.script(
        Reply(call("execute_command", command="mkdir ran"), before=lambda: gates[0].wait(60)),
        Reply("Over.", before=lambda: gates[1].wait(60)),
        fail,
    )
    window = chat("First")
    window.see("Esc interrupts")
    window.enter("/new")
    window.see("1 task running")
    gates[0].set()
    window.see("“First” waits for you")
    assert "1 task waiting" in window.status and window.input == ">"
    window.enter(re.search(r"/resume \w+", window.screen)[0])
    window.answer("y")
    window.until(lambda: len(service.requests) == 2, "the second request")
    window.enter("/new Second")
    window.until(lambda: len(service.requests) == 3, "the third request")
    window.enter("/new")
    window.see("2 tasks running")
    gates[1].set()
    window.see("“First” is done")
    gates[2].set()
    window.see("“Second” failed")
    window.see("1 task failed")
    assert project.exists("ran") and "Over." not in window.scrollback


def test_turns_made_in_another_window_are_shown(project, service, chat):
    gate = threading.Event()
    service.script("Here.", Reply("There.", before=lambda: gate.wait(60)))
    window = chat("First")
    window.finish("Here.")
    other = chat("--resume", "last", "Second")
    window.see("Sent in another window")
    window.until(lambda: "Esc interrupts" in window.status, "the live turn")
    gate.set()
    other.finish("There.")
    window.see("There.")
    window.until(lambda: "Shift-Tab switches" in window.status, "the end")
    assert [window.scrollback.count(one) for one in ("Here.", "> Second", "There.")] == [1, 1, 1]
    project.tenon("rewind", "--to", "2")
    window.see("Another window took back")


def test_a_turn_outlives_its_chat_and_is_approved_after_attaching(project, service, chat):
    service.script(call("execute_command", command="mkdir ran"), "Over.")
    first = chat("Work")
    first.see_input("Allow?")
    first.press("C-d")
    first.see("The turn goes on.")
    first.see("Left with 0")
    second = chat("attach")
    second.see("mkdir ran")
    second.answer("y")
    second.finish("Over.")
    assert project.exists("ran")


def test_a_reason_typed_for_an_approval_that_was_answered_elsewhere_answers_no_other(project, service, chat):
    service.script(
        call("execute_command", command="mkdir first"),
        call("execute_command", command="mkdir second"),
        "Over.",
    )
    window = chat("Work")
    window.see_input("Allow?")
    window.press("y")
    window.see_input("Allow? y")
    other = chat("attach")
    other.answer("y")
    window.see("That no longer waits")
    window.see("mkdir second")
    window.enter("")
    window.see("was typed before the prompt")
    assert project.exists("first") and not project.exists("second")


def test_the_chat_goes_on_after_its_server_is_killed(service, chat):
    service.script(call("execute_command", command="mkdir ran"), "Over.")
    window = chat("Work")
    window.see_input("Allow?")
    os.kill(server_status().pid, signal.SIGKILL)
    window.see("This task was interrupted.")
    window.enter("Go on")
    window.finish("Over.")
    assert "Work" in service.last.text and "Go on" in service.last.text


def test_what_was_set_aside_stays_with_its_task(service, chat):
    service.script(call("execute_command", command="mkdir ran"), "Second is over.", "First is over.")
    window = chat("First")
    window.see_input("Allow?")
    window.type("a thought")
    window.press("C-s")
    window.see("Set aside")
    window.enter("/new Second")
    window.finish("Second is over.")
    assert "a thought" not in window.screen.rpartition("Second is over.")[2]
    window.enter(re.search(r"/resume \w+", window.scrollback)[0])
    window.answer("n")
    window.see_input("> a thought")


def test_subagents_are_folded_and_can_be_opened(project, service, chat):
    gate = threading.Event()
    service.script(
        [call("run_subagent", prompt="Find the cat"), call("run_subagent", prompt="Find the dog")],
        *[Reply("In the garden.", before=lambda: gate.wait(60))] * 2,
        "Both found.",
    )
    window = chat("Search")
    window.until(lambda: window.screen.count("opens it") == 2, "both subagents")
    gate.set()
    window.finish("Both found.")
    assert "garden" not in window.scrollback and window.scrollback.count("opens it") == 2
    window.enter(re.search(r"/resume \w+", window.screen)[0])
    window.see("In the garden.")
    window.see("This is a subagent.")


def test_a_long_refusal_prints_once(service, chat):
    service.script(call("read_file", path="/".join(["absent"] * 40) + "/end.txt"), "Over.")
    window = chat("Read")
    window.finish("Over.")
    assert "│" not in window.scrollback and "end.txt" in window.scrollback.replace("\n  ", "")
