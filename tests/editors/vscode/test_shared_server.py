"""A window shares its server with terminals, and tasks outlive the window. The model is scripted."""

import threading

from playwright.sync_api import expect

from support import Reply, call, done, edit
from support.vscode_window import Chat

# The option `size` gives this module a window of its own, in which the chat has never been opened.
WINDOW = {"linked": True, "size": (1280, 800)}
OLD = "first\n-\n-\nsize = 1\n"


def save(code, name):
    """An edit that went away with its buffer would put its task back on the list."""
    code.open(name)
    code.keyboard.press("Control+s")
    code.until(lambda: not code.is_unsaved(name))


def test_a_terminal_works_on_unsaved_text_before_the_chat_was_ever_opened(code):
    code.open("unsaved.txt", OLD)
    code.keyboard.type("typed ")
    code.keyboard.press("Shift+End")
    code.until(lambda: code.is_unsaved("unsaved.txt"))
    code.service.script(call("read_file", path="unsaved.txt"), edit("unsaved.txt", "= 1", "= 2"), done())

    code.run_in_terminal("run", "--yes", "Grow it")

    assert "typed first" in code.service.requests[-2].result.text
    assert '<selection name="unsaved.txt" lines="1-1">\nfirst\n' in code.service.requests[-3].text
    code.until(lambda: code.lines("unsaved.txt")[:4] == ["typed first", "-", "-", "size = 2"])
    assert code.disk("unsaved.txt") == OLD.encode()
    expect(code.page.locator("iframe.webview")).to_have_count(0)
    code.command("Notifications: Show Notifications")
    expect(code.page.locator(".notifications-center")).to_contain_text("No new notifications")
    code.command("Notifications: Clear All Notifications")
    save(code, "unsaved.txt")


def test_a_task_from_elsewhere_gives_a_sign_takes_no_focus_and_is_reviewed_here(code):
    code.open("reviewed.txt", OLD)
    code.service.script(edit("reviewed.txt", "= 1", "= 2"), done())
    code.run_in_terminal("run", "--detach", "Begun elsewhere")
    expect(code.task_status).to_contain_text("1 waiting")
    code.keyboard.type("typed ")
    code.until(lambda: code.lines("reviewed.txt")[0] == "typed first")
    expect(code.page.locator(".tabs-container .tab")).to_have_count(1)

    code.toasts.filter(has_text="waiting for you").get_by_role("button", name="Show").click()
    expect(code.boxes).to_have_count(1)
    code.box_button("Accept").click()

    Chat(code).finishes()
    code.until(lambda: code.lines("reviewed.txt")[:4] == ["typed first", "-", "-", "size = 2"])
    expect(code.task_status).to_be_hidden()
    save(code, "reviewed.txt")


def test_a_terminals_turn_is_watched_and_steered_here(code, chat):
    go_on = threading.Event()
    code.service.script(Reply(call("list_files", path="."), before=lambda: go_on.wait(60)), done("Steered."))
    chat.input.fill("an idea")
    with code.in_terminal("run", "Look around") as terminal:
        try:
            expect(chat.button("Working: Look around")).to_be_visible()
            expect(chat.input).to_have_value("an idea")
            code.task_status.click()
            expect(code.picker.locator(".monaco-list-row").first).to_contain_text("running")
            code.pick("Look around")
            expect(chat.input).to_have_value("")
            chat.say("Mind the otters")
            expect(chat.log.get_by_text("Queued")).to_be_visible()
        finally:
            go_on.set()
        assert "Steered." in terminal.stdout.read()
    chat.finishes("Steered.")
    assert "Mind the otters" in code.service.last.news
    code.command("Tenon: New Task")
    expect(chat.input).to_have_value("an idea")


def test_an_answer_from_a_terminal_keeps_what_was_typed_here(code, chat):
    code.project.write("changed.txt", OLD)
    code.service.script(edit("changed.txt", "= 1", "= 2"), done())
    chat.say("Grow it")
    chat.view.get_by_label("Reason to reject").fill("half a reason")
    code.box_button("Edit Proposal").click()
    expect(code.page.locator('.monaco-editor.focused[data-uri^="tenon-proposal"]')).to_be_visible()
    code.keyboard.type("mine ")
    expect(code.page.locator(".tab.dirty")).to_have_count(1)

    code.run_in_terminal("approve")

    chat.finishes()
    expect(code.toasts.filter(has_text="Your version stays open")).to_be_visible()
    expect(code.page.locator('.monaco-editor[data-uri^="tenon-proposal"]')).to_contain_text("mine")
    expect(chat.input).to_have_value("half a reason")
    assert code.disk("changed.txt") == OLD.replace("1", "2").encode()
    code.command("Notifications: Clear All Notifications")


def test_an_end_out_of_sight_is_told_and_stays_listed_until_it_is_seen(code, chat):
    go_on = threading.Event()
    watcher = call("execute_command", command="until test -e over; do sleep 0.1; done", background=True)
    code.service.script(watcher, Reply(done(), before=lambda: go_on.wait(60)))
    chat.say("Keep watch")
    chat.button("Approve").click()
    code.command("View: Toggle Primary Side Bar Visibility")
    expect(code.page.locator(".part.sidebar")).to_be_hidden()
    expect(code.task_status).to_contain_text("1 in the background")
    go_on.set()
    expect(code.task_status).to_contain_text("1 done")
    code.project.write("over", "")
    expect(code.toasts.filter(has_text="until test")).to_be_visible()
    code.toasts.filter(has_text="finished: Keep watch").get_by_role("button", name="Show").click()
    expect(code.task_status).to_be_hidden()
    code.command("Notifications: Clear All Notifications")


def test_a_reload_leaves_the_turn_at_its_approval(code, chat):
    code.project.write("reloaded.txt", OLD)
    code.service.script(edit("reloaded.txt", "= 1", "= 2"), done())
    chat.say("Grow it")
    expect(code.boxes).to_have_count(1)

    code.reload()

    expect(code.box_button("Accept")).to_be_visible()
    chat.button("Approve").click()
    chat.finishes()
    expect(chat.log).not_to_contain_text("interrupted")
    assert code.disk("reloaded.txt") == OLD.replace("1", "2").encode()


def test_a_silent_window_blocks_no_edit_and_joins_again_when_it_is_back(code):
    code.open("silent.txt", OLD)
    code.keyboard.type("typed ")
    code.service.script(call("read_file", path="silent.txt"), done())
    code.until(lambda: code.lines("silent.txt")[0] == "typed first")
    code.run_in_terminal("run", "Read it")
    assert "typed first" in code.service.last.result.text

    code.service.script(edit("silent.txt", "= 1", "= 2"), done())
    with code.link.held():
        code.run_in_terminal("run", "--yes", "Grow it")

    assert not code.service.last.result.is_error, code.service.last.result.text
    assert code.disk("silent.txt") == OLD.replace("1", "2").encode()

    def terminal_sees_the_typing():
        code.service.script(call("read_file", path="silent.txt"), done())
        code.run_in_terminal("run", "Read it")
        return "typed first" in code.service.last.result.text

    code.until(terminal_sees_the_typing)


def test_a_dead_tab_holds_neither_the_task_nor_its_text(code, chat):
    code.open("lost.txt", OLD)
    code.keyboard.type("stale ")
    code.service.script(edit("lost.txt", "= 1", "= 2"), done())
    chat.say("Grow it")
    expect(chat.button("Approve")).to_be_visible()

    code.lose_tab()

    expect(code.boxes).to_have_count(1)
    code.open("lost.txt")
    code.keyboard.press("Control+Home")  # The review has opened the file at its change.
    code.keyboard.type("fresh ")
    code.command("Tenon: Focus on Tenon View")
    chat = Chat(code)
    chat.button("Approve").click()
    chat.finishes()
    assert not code.service.last.result.is_error
    code.until(lambda: code.lines("lost.txt")[:4] == ["fresh first", "-", "-", "size = 2"])
