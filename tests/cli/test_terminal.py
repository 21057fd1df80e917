import subprocess

import pytest

from support import HttpError, Reply, Think, call, edit, wait_for

WRITE = call("write_to_file", path="new.txt", content="new\n")
HOLD = call("execute_command", command="touch held; until [ -e go ]; do sleep .05; done")
RUN = call("execute_command", command="mkdir ran")
BOTH_READERS = pytest.mark.parametrize("stdout", [None, subprocess.PIPE], ids=["screen", "piped"])


def type_during_a_command(project, screen, keys):
    screen.expect("Allow?")
    screen.type("y\r")
    wait_for(lambda: screen.text and project.exists("held"), "the command")
    screen.type(keys)
    project.write("go", "")


def log_of(project):
    return next(project.home.rglob("*.jsonl")).read_text()


def test_keys_typed_early_do_not_approve(project, replay, terminal):
    replay(
        call("execute_command", command="echo wait$((1+1)); until [ -e go ]; do sleep .05; done"),
        WRITE,
        "Over.",
    )
    screen = terminal("run", "Work")
    screen.expect("Allow?")
    screen.type("y\ry\r")
    screen.expect("wait2")  # The command is still running.
    screen.type("y\r")
    project.write("go", "")
    screen.expect("+new")
    screen.expect("Allow?")
    screen.type("n not that name\r")
    assert screen.exit_code() == 0
    assert not project.exists("new.txt")
    assert "Their reason: not that name" in log_of(project)


@BOTH_READERS
def test_the_end_of_a_sentence_does_not_answer_an_approval(project, replay, terminal, stdout):
    replay(HOLD, RUN, "Over.")
    screen = terminal("run", "Work", stdout=stdout)
    type_during_a_command(project, screen, "then run the tes")
    screen.expect("mkdir ran")
    screen.expect("then run the tes")
    screen.type("t\r")
    screen.expect("Allow?")
    screen.type("yes, and be quick\r")
    screen.expect("no answer")
    screen.expect("Allow?")
    screen.type("n\r")
    assert screen.exit_code() == 0
    assert not project.exists("ran")
    screen.expect("not sent")
    screen.expect("then run the test")
    screen.expect("yes, and be quick")


def test_what_was_typed_before_a_question_starts_the_next_message(project, replay, terminal):
    replay(
        HOLD, call("ask_followup_question", question="Colour?", options=["red", "blue"]), "Over.", "Again."
    )
    screen = terminal(stdout=subprocess.PIPE)
    screen.expect(">")
    screen.type("Work\r")
    type_during_a_command(project, screen, "héllo\x1b[A\rsee stepp\x7f ")
    screen.expect("see step")
    screen.type("1\r")
    screen.expect("your own answer")
    screen.type("2\r")
    screen.expect("héllo")
    screen.expect("see step 1")
    screen.type(" too\r")
    wait_for(lambda: screen.text and "Again." in log_of(project), "the second turn")
    shown = project.tenon("show").stdout
    assert "> blue" in shown
    assert "> héllo\n  see step 1 too" in shown


def test_cancelling_a_turn_keeps_what_was_typed_during_it(project, replay, terminal):
    replay(call("execute_command", command="echo $((6*7))s; sleep 100"))
    screen = terminal("--yes")
    screen.expect(">")
    screen.type("Work\r")
    screen.expect("42s")
    screen.type("not like that\x03")
    screen.expect("Cancelled.")
    screen.expect("> not like that")


def test_a_question_and_an_approval_with_the_output_piped(project, replay, terminal):
    replay(call("ask_followup_question", question="Colour?", options=["red", "blue"]), WRITE, "Over.")
    screen = terminal("run", "Work", stdout=subprocess.PIPE)
    screen.expect("your own answer")
    screen.type("2\r")
    screen.expect("Allow?")
    screen.type("y\r")
    assert screen.exit_code() == 0
    assert screen.process.stdout.read() == b"Over.\n"
    assert project.exists("new.txt")
    assert "> blue" in project.tenon("show").stdout


def test_a_cancelled_turn_takes_its_prompt_away(project, replay, terminal):
    replay(WRITE)
    screen = terminal("run", "Work")
    screen.expect("Allow?")
    screen.type("n because")
    screen.expect("se")
    screen.process.terminate()
    assert screen.exit_code() == 130
    screen.expect("not sent")
    screen.expect("n because")
    assert not project.exists("new.txt")


def test_text_from_the_model_is_inert(project, replay, terminal):
    nasty = "[red]x[/red] \x1b]0;title\x07 [link](http://example.com)"
    replay(Reply(f"{nasty}\n```sh\n{nasty}\n```", call("write_to_file", path="a", content=nasty)), "Over.")
    screen = terminal("run", "--yes", "Work")
    assert screen.exit_code() == 0
    assert screen.text.count("[red]x[/red] \\x1b]0;title\\x07") >= 3
    assert b"\x1b]" not in screen.raw


def test_retries_and_thinking_show(service, terminal):
    service.script(HttpError(529), Reply(Think("Let me see."), "Through."))
    screen = terminal("run", "Work")
    for text in ("Trying again", "Let me see.", "Through."):
        screen.expect(text)
    assert screen.exit_code() == 0


def test_the_chat(project, replay, terminal):
    project.write("a.txt", "one\n")
    replay(
        edit("a.txt", "one", "two"), "Changed.", call("execute_command", command="echo $((6*7))s; sleep 100")
    )
    screen = terminal("--yes")

    screen.expect("Ctrl-D")
    screen.expect(">")
    screen.type("first\\")
    screen.expect("first")
    screen.type("\rsecond\r")
    screen.expect("Changed.")
    for keys, expected in [("/diff", "+two"), ("/undo", "Undid"), ("/nope", "no command"), ("Wait", "42s")]:
        screen.expect(">")
        screen.type(f"{keys}\r")
        screen.expect(expected)
    screen.type("\x03")
    screen.expect("Cancelled.")
    screen.expect(">")
    screen.type("\x04")
    assert screen.exit_code() == 0
    assert project.read("a.txt") == "one\n"
    assert "> first\n  second" in project.tenon("show").stdout

    again = terminal()
    again.expect(">")
    again.type("\x12sec")
    again.expect("ond")


def test_an_answer_may_be_a_slash_command_or_mention_a_file(project, replay, terminal):
    project.write("a.txt", "content-4711\n")
    replay(call("ask_followup_question", question="Colour?"), WRITE, "Over.")
    screen = terminal("run", "--yes", "Work")
    screen.expect("Your answer")
    screen.type("/plan\r")
    screen.expect("changes nothing")
    screen.expect("Your answer")
    screen.type("as in @a.txt\r")
    assert screen.exit_code() == 0
    assert "content-4711" in log_of(project) and not project.exists("new.txt")
