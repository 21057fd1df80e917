"""Steering a task from the chat view: rewind, queued messages, plans, subagents and other tasks."""

import re
import subprocess
import threading

import pytest
from playwright.sync_api import expect

from support import HttpError, Reply, call, done, edit
from support.project import TENON

WINDOW = {"settings": {"tenon.autoApprove": ["read", "edit"]}}


def test_a_rewind_takes_the_files_or_only_the_conversation(code, chat):
    code.project.write("count.txt", "zero\n")
    for old, new in [("zero", "one"), ("one", "two")]:
        code.service.script(edit("count.txt", old, new), done(f"Now {new}."))
        chat.say(f"Make it {new}")
        chat.finishes(f"Now {new}.")
    chat.input.fill("half a thought")
    chat.button("Rewind to before this message").last.click()
    code.pick("Conversation and Files")
    expect(chat.log).to_contain_text("Rewound to before turn 2")
    expect(chat.log).not_to_contain_text("Now two.")
    expect(chat.input).to_have_value("Make it two\n\nhalf a thought")
    assert code.disk("count.txt") == b"one\n"

    chat.button("Redo").click()
    expect(chat.log).to_contain_text("Now two.")
    chat.input.fill("")
    code.command("Tenon: Rewind…")
    expect(code.picker).to_contain_text("which message")
    code.pick("Make it one")
    expect(code.picker).to_contain_text("Conversation Only")
    code.pick("Conversation Only")
    expect(chat.input).to_have_value("Make it one")
    expect(chat.log).not_to_contain_text("Now one.")
    assert code.disk("count.txt") == b"two\n"


@pytest.mark.parametrize("how", ["button", "slash command"])
def test_a_rewound_plan_is_sent_again_as_a_plan(code, chat, how):
    code.service.script("A plan.", done("Carried out."))
    chat.button("Plan").click()
    chat.say("Think it over")
    chat.button("Go Ahead").click()
    chat.finishes("Carried out.")
    expect(chat.button("Act")).to_have_attribute("aria-pressed", "true")
    assert "Go ahead with the plan." in code.service.last.text
    if how == "button":
        chat.button("Rewind to before this message").first.click()
        code.pick("Conversation and Files")
    else:
        chat.say("/rewind 1")
    expect(chat.input).to_have_value("Think it over")
    expect(chat.log).to_contain_text("Rewound to before turn 1")

    code.service.script(call("write_to_file", path="unasked.txt", content="x\n"), done("Planned again."))
    chat.input.press("Enter")
    chat.finishes("Planned again.")

    assert not code.project.exists("unasked.txt")
    expect(chat.button("Plan")).to_have_attribute("aria-pressed", "true")
    chat.button("Act").click()


def test_a_message_behind_a_card_is_queued_and_can_be_taken_back(code, chat):
    code.service.script(call("execute_command", command="echo broken; exit 3"), done())
    code.open("quoted.txt", "chosen words\n")
    code.keyboard.press("Shift+End")
    chat.say("Run it")
    reason = chat.view.get_by_label("Reason to reject")
    reason.fill("half a reason")
    hint = chat.view.get_by_text("The card still needs your answer")
    expect(hint).to_be_hidden()
    chat.button("Attach a file or an image").click()
    code.pick("The Selection")
    expect(chat.button("Remove quoted.txt:1")).to_be_visible()
    chat.input.fill("yes")
    expect(hint).to_be_visible()
    chat.input.press("Enter")
    expect(chat.log.get_by_text("Queued")).to_be_visible()
    expect(hint).to_be_visible()
    chat.button("Take Back").click()
    expect(chat.input).to_have_value("yes")
    expect(chat.button("Remove quoted.txt:1")).to_be_visible()
    expect(chat.log.locator(".said")).to_have_count(1)
    expect(reason).to_have_value("half a reason")

    chat.say("Then report")
    expect(chat.log.get_by_text("Queued")).to_be_visible()
    chat.button("Approve").click()
    chat.finishes()
    expect(chat.log.get_by_text("Queued")).to_be_hidden()
    assert "Then report" in code.service.last.news
    command = chat.log.locator(".tool summary")
    expect(command.get_by_label("Failed")).to_be_visible()
    expect(command).to_contain_text(re.compile("·? exit.* 3$", re.IGNORECASE))

    chat.log.locator(".said", has_text="Then report").get_by_label("Rewind to before this message").click()
    code.pick("Conversation and Files")
    expect(chat.input).to_have_value("Then report")
    expect(chat.log.locator(".said")).to_have_count(1)
    chat.button("Remove quoted.txt:1").click()


def test_a_task_that_fails_out_of_sight_gives_a_sign(code, chat):
    go_on, before = threading.Event(), len(code.service.requests)
    code.service.script(lambda _: go_on.wait(60) and HttpError(404, "gone"))
    chat.say("Doomed")
    code.until(lambda: len(code.service.requests) > before)
    code.command("Tenon: New Task")
    expect(chat.button("Working: Doomed")).to_be_visible()
    go_on.set()
    expect(chat.button("Failed: Doomed")).to_be_visible()
    expect(code.page.locator(".activitybar .badge:visible", has_text="1")).to_be_visible()
    code.command("Tenon: Show History")
    expect(code.picker.locator(".monaco-list-row", has_text="Doomed")).to_contain_text("failed")
    code.pick("Doomed")
    expect(chat.log).to_contain_text("gone")
    expect(code.page.locator(".activitybar .badge:visible")).to_have_count(0)


def test_a_turn_made_elsewhere_is_drawn_and_leaves_the_input_and_the_scroll(code, chat):
    code.service.script(done("".join(f"Line {n}.\n\n" for n in range(80))), done("Said there."))
    chat.say("Count")
    chat.finishes("Line 79.")
    chat.input.fill("half a thought")
    line = chat.log.get_by_text("Line 30.")
    line.scroll_into_view_if_needed()
    expect(chat.button("Go to the end")).to_be_visible()
    command = [TENON, "run", "--resume", "last", "More"]
    subprocess.run(command, cwd=code.project.root, env=code.env, stdin=subprocess.DEVNULL, check=True)
    expect(chat.log).to_contain_text("Said there.")
    expect(line).to_be_in_viewport()
    expect(chat.input).to_have_value("half a thought")
    expect(chat.input).to_be_focused()


def test_subagents_are_folded_and_open_with_a_way_back(code, chat):
    go_on = threading.Event()
    child = Reply(done("It is in the attic."), before=lambda: go_on.wait(60))
    jobs = [call("run_subagent", prompt=f"Find the {thing}") for thing in ("ladder", "lamp")]
    code.service.script(jobs, child, child, done("Found both."))
    chat.say("Search")
    expect(chat.log.get_by_label("Running")).to_have_count(2)
    chat.button("Open").last.click()
    expect(chat.log.locator(".said")).to_contain_text("Find the lamp")
    go_on.set()
    expect(chat.log.get_by_text("It is in the attic.")).to_be_visible()
    chat.button("Back to the task").click()
    chat.finishes("Found both.")
    expect(chat.button("Back to the task")).to_be_hidden()
    expect(chat.log.locator(".tool:not([open])")).to_have_count(2)
    chat.log.locator(".tool summary .words").first.click()
    expect(chat.log.get_by_text("It is in the attic.")).to_be_visible()


def test_changed_files_keep_their_names_and_a_link_opens_its_line(code, chat):
    old, new = "src/some/very/deep/folder/first_name.txt", "src/another/very/deep/folder/second_name.txt"
    code.project.write(old, "one\ntwo\nthree\n")
    code.service.script(call("move_file", path=old, new_path=new), done(f"See [the file]({new}:3)."))
    chat.say("Move it")
    chat.finishes("See the file.")
    chat.view.get_by_text("1 file changed").click()
    name = chat.view.get_by_label("Changed files").get_by_text("second_name.txt", exact=True)
    expect(name).to_be_in_viewport(ratio=1)
    assert name.evaluate("name => name.scrollWidth <= name.clientWidth")
    chat.log.get_by_role("link", name="the file").click()
    expect(code.page.locator(".tab.active")).to_contain_text("second_name.txt")
    expect(code.page.locator(".statusbar")).to_contain_text("Ln 3, Col 1")
    code.close_editors()
    chat.button("Undo the last turn").click()
    expect(chat.log.locator(".note.info").last).to_contain_text("Undid the changes to 1 file")
