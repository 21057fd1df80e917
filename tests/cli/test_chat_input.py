"""Writing in the chat, in tmux."""

import json
import threading

import pytest

from support import Reply, call, wait_for
from support.images import picture
from tenon_cli.chat.input.images import images_in

HOLD = call("execute_command", command="touch held; until [ -e go ]; do sleep .05; done")


def test_a_message_steers_a_turn_and_is_queued_until_the_model_gets_it(project, service, chat):
    service.script(HOLD, "Steered.")
    window = chat("--yes", "Do", "the", "work")
    wait_for(lambda: project.exists("held"))
    window.enter("use tabs")
    window.enter("use spaces")
    window.see("Queued: use spaces")
    window.enter("/unqueue")
    window.see_input("> use spaces")
    window.until(lambda: "Queued: use spaces" not in window.screen, "the queue to shrink")
    window.see("Queued: use tabs")
    project.write("go", "")
    window.finish("Steered.")
    assert "use tabs" in service.last.text and "use spaces" not in service.last.text
    assert "> use tabs" in window.scrollback.partition("Steered.")[0]
    assert "Queued" not in window.screen and window.input == "> use spaces"
    assert [window.scrollback.count(one) for one in ("> Do the work", "> use tabs", "> use spaces")] == [
        1
    ] * 3


@pytest.mark.parametrize("has_server", [True, False])
def test_esc_interrupts_and_leaving_prints_what_was_not_sent(project, service, chat, has_server):
    if not has_server:
        (project.home / "server.key").mkdir()
    service.script(HOLD)
    window = chat("--yes", "Work")
    wait_for(lambda: project.exists("held"))
    if not has_server:
        window.see("could not start")
        window.press("C-d")
        window.see("A turn is still running")
    window.type("not so")
    window.press("Escape")
    window.finish("Cancelled.")
    assert window.input == "> not so"
    window.press("C-s", "C-d")
    window.see("Left with 0")
    assert "it was not sent:\nnot so" in window.screen


def test_commands_and_files_are_completed(project, service, chat):
    project.write("src/parser.py", "content-4711\n")
    service.script("Seen.")
    window = chat()
    window.type("/rew")
    window.see("Return to before a message")
    window.press("Tab")
    window.see_input("> /rewind")
    window.press("C-c")
    window.type("Read @pars")
    window.see("@src/parser.py")
    window.press("Tab", "Enter")
    window.enter(" now")
    window.finish("Seen.")
    assert "content-4711" in service.last.text and "Read @src/parser.py now" in service.last.text


def test_the_users_own_command_is_shown_and_goes_with_the_next_message_only(service, chat):
    service.script("One.", "Two.")
    window = chat()
    window.enter("!echo $((6*7))s$ANTHROPIC_API_KEY; exit 3")
    window.see("Attached to your next message")
    assert "│ 42s\n  Exit code 3." in window.screen and not service.requests
    window.enter("!sleep 100")
    window.see("Esc stops it")
    window.press("Escape")
    window.see("It was stopped.")
    window.enter("Why?")
    window.finish("One.")
    window.enter("And?")
    window.finish("Two.")
    assert service.last.text.count("42s") == 1


def test_shift_tab_plans_and_a_finished_plan_offers_to_go(project, service, chat):
    write = call("write_to_file", path="a.txt", content="a\n")
    service.script(write, "My plan.", write, "Built.")
    window = chat("--yes")
    window.press("BTab")
    window.answer("Think", "plan>")
    window.see("/go carries it out")
    assert window.scrollback.count("Plan mode refuses") == 1 and not project.exists("a.txt")
    window.enter("/go")
    window.finish("Built.")
    assert project.exists("a.txt") and window.status.startswith("act")


def test_a_message_is_written_in_the_editor(chat):
    window = chat(editing=("rough", "polished"))
    window.type("a rough draft")
    window.press("C-g")
    window.see_input("> a polished draft")


@pytest.mark.parametrize(("editor", "told"), [("no-such-editor", "Check VISUAL"), ("false", "exit code 1")])
def test_an_editor_that_fails_leaves_the_message(chat, editor, told):
    window = chat(VISUAL=editor)
    window.type("a draft")
    window.press("C-g")
    window.until(lambda: told in " ".join(window.screen.split()), told)
    window.see_input("> a draft")


def test_a_dropped_image_is_attached_and_a_false_one_refused(project, service, chat):
    service.script("Red.")
    project.write("false.png", "text")
    window = chat()
    window.enter("See ./false.png")
    window.see("false.png is no PNG")
    window.see_input("> See ./false.png")
    window.press("C-c")
    window.paste(str(project.write("my shot.png", picture(8, 8))).replace(" ", "\\ "))
    window.enter(" is which colour?")
    window.finish("Red.")
    assert "Attached: image" in window.screen and '"image/png"' in json.dumps(service.last.body)


def test_paths_of_images_are_read_as_terminals_write_them(project):
    path = project.write("a b.png", picture(8, 8))
    for text in (f"'{path}'", f'see "{path}".', path.as_uri(), f"{path}, please", "./a\\ b.png ./a\\ b.png"):
        assert len(images_in(text, project.root)) == 1, text
    for text in (f"`{path}`", "delete a b.png", "./absent.png", "file://[/\0.png"):
        assert images_in(text, project.root) == [], text


def test_a_long_paste_is_folded_and_sent_whole(service, chat):
    service.script("Read.")
    window = chat()
    window.type("See ")
    window.paste("gone\n" * 9)
    window.press("BSpace")
    window.paste("".join(f"row {number}\n" for number in range(200)))
    window.see_input("> See [Pasted 200 lines]")
    window.press("Enter")
    window.finish("Read.")
    assert all(f"row {number}" in service.last.text for number in range(200))
    assert "gone\n" not in service.last.text
    assert "197 more lines" in window.screen and "row 100" not in window.scrollback


def test_a_folded_paste_is_never_run_as_a_command(project, service, chat):
    service.script("Read.")
    window = chat()
    window.paste("!mkdir ran\n" + "\n" * 9 + "# end")
    window.press("Enter")
    window.finish("Read.")
    assert not project.exists("ran") and window.scrollback.startswith("Tenon ")


def test_a_signal_ends_the_chat_and_prints_what_was_typed(project, service, terminal):
    service.script(HOLD)
    screen = terminal("--yes", "Work")
    wait_for(lambda: screen.text and project.exists("held"))
    screen.type("unsent")
    screen.expect("unsent")
    screen.process.terminate()
    assert screen.exit_code() == 130
    screen.expect("it was not sent:\r\nunsent")


def test_the_scrollback_has_each_line_once_and_the_gauge_stays(project, service, chat):
    project.configure(model="claude-haiku-5-5")
    gate, lines = threading.Event(), [f"Line {number}." for number in range(100)]
    service.script(Reply("\n".join(lines), midway=lambda: gate.wait(60)))
    window = chat()
    window.until(lambda: "claude-haiku-5-5" in window.status, "the model")
    window.enter("Count")
    window.see("Line 40.")
    window.type("meanwhile")
    window.see_input("> meanwhile")
    gate.set()
    window.finish("Line 99.")
    assert [row.strip() for row in window.scrollback.split("\n") if row.startswith("Line")] == lines
    assert "meanwhile" not in window.scrollback.replace("meanwhile", "", 1)
    assert window.variable("alternate_on") == "0" and "claude-haiku-5-5 · " in window.status


def test_a_single_word_near_a_command_is_no_task(terminal):
    screen = terminal("stup")
    assert screen.exit_code() == 2 and "Did you mean `tenon setup`?" in screen.text
