"""The chat view in real VS Code. The model is scripted."""

import base64
import json
import os
import re
import signal
import sys
import threading
from pathlib import Path

from playwright.sync_api import expect

from support.replies import Reply, Think, call, done, edit

WINDOW = {"files": {"src/greeting.py": "print('hello')\n", "my notes.md": "A note about otters.\n"}}
WEATHER = Path(__file__).parents[3] / "examples" / "weather_server.py"
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
PASTE = """(input, [data, padding]) => {
    const bytes = Uint8Array.from(atob(data), (letter) => letter.charCodeAt(0));
    const clipboardData = new DataTransfer();
    clipboardData.items.add(new File([bytes, new Uint8Array(padding)], "shot.png", { type: "image/png" }));
    input.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
}"""


def test_a_typed_task_is_drawn_and_its_edit_can_be_undone(code, chat):
    code.service.script(
        [Think("Where is it?"), "I'll **look**.", call("read_file", path="src/greeting.py")],
        [call("update_todos", todos="- [x] Read\n- [ ] Edit"), edit("src/greeting.py", "hello", "hi")],
        done("Now:\n\n```python\nprint('hi')\n```"),
    )
    code.keyboard.type("Shorten it")
    code.keyboard.press("Enter")
    expect(chat.view.get_by_label("Approval").locator(".added")).to_have_text("+1")
    expect(code.boxes).to_contain_text("+print('hi')")
    expect(chat.input).to_have_value("")
    expect(chat.log.locator("strong")).to_have_text("look")
    expect(chat.view.locator(".todos summary")).to_have_text("Todos 1/2 · Edit")
    expect(chat.log.get_by_text("Where is it?")).to_be_hidden()
    chat.log.get_by_text("Thinking").click()
    expect(chat.log.get_by_text("Where is it?")).to_be_visible()
    chat.button("Approve").click()
    chat.finishes("Now:")
    expect(chat.log.locator(".hljs-string")).to_have_text("'hi'")
    gauge = chat.view.locator(".usage")
    expect(gauge).to_have_text(re.compile(r"^\d+% · \$\d"))
    expect(chat.view.get_by_text("claude-")).to_have_count(1)
    expect(gauge).to_be_in_viewport()
    expect(chat.view.get_by_text("1 file changed")).to_be_visible()
    assert code.disk("src/greeting.py") == b"print('hi')\n"

    chat.button("Undo the last turn").click()
    expect(chat.view.get_by_text("Changes undone")).to_be_visible()
    assert code.disk("src/greeting.py") == b"print('hello')\n"
    chat.button("Redo").click()
    expect(chat.view.get_by_text("1 file changed")).to_be_visible()
    assert code.disk("src/greeting.py") == b"print('hi')\n"


def test_a_refused_message_stays_in_the_input_and_stop_ends_the_reply(code, chat):
    code.service.script(Reply("On and on. " * 40, fault="stall"))
    chat.say("Talk")
    expect(chat.log).to_contain_text("On and on.")
    chat.say("/nonesuch")
    expect(chat.view.get_by_role("alert")).to_contain_text("There is no command /nonesuch")
    expect(chat.input).to_have_value("/nonesuch")
    chat.input.evaluate(PASTE, [PIXEL, 0])
    expect(chat.button("Remove image 1")).to_be_visible()
    chat.say("Look at this")
    expect(chat.log).to_contain_text("Attached: image")
    chat.button("Stop").click()
    chat.finishes("Stopped.")
    code.until(lambda: code.service.last.hung_up)


def test_html_in_a_reply_stays_text_and_fetches_nothing(code, chat):
    bait, fetched = f"{code.service.url}/bait", []
    code.page.on("request", lambda request: request.url.startswith(bait) and fetched.append(request.url))
    html = f'<script>document.body.remove()</script><img src="{bait}" onerror="document.body.remove()">'
    links = f"![picture]({bait}) [run](command:tenon.restart) [js](javascript:void(0)) [file](file:///a)"
    code.service.script(
        [Think(html), f"{html}\n\n{links}\n\n```{html}\n{html}\n```", call("read_file", path=html)],
        done(f"```html\n{html}\n```\n\nThe end."),
    )
    chat.say(html)
    chat.finishes("The end.")
    for place in (".said", ".thinking", ".reply p", ".reply pre", ".tool"):
        expect(chat.log.locator(place).first).to_contain_text("<script>document.body.remove()</script>")
    expect(chat.log).to_contain_text("[run](command:tenon.restart)")
    expect(chat.log.locator("script, img, [onerror]")).to_have_count(0)
    assert set(chat.log.locator("a").evaluate_all("links => links.map(link => link.href)")) == {bait, ""}
    assert not fetched


def test_a_rejection_carries_its_reason_and_always_shows_its_rule(code, chat):
    code.service.script(
        call("execute_command", command="touch unwanted"),
        call("execute_command", command="mkdir one"),
        call("execute_command", command="mkdir one"),
        done(),
    )
    chat.say("Make things")
    card = chat.view.get_by_label("Approval")
    expect(card).to_contain_text("touch unwanted")
    card.get_by_label("Reason to reject").fill("Make a folder")
    code.keyboard.press("Enter")
    expect(card.locator(".rule")).to_contain_text("mkdir")
    expect(chat.input).to_be_focused()
    assert "Make a folder" in code.service.last.news
    chat.button("In This Task").click()
    chat.finishes()
    assert (code.project.root / "one").is_dir()
    assert not (code.project.root / "unwanted").exists()


def test_output_is_live_and_a_background_command_can_be_stopped(code, chat):
    code.service.script(
        call("execute_command", command="echo $((6 * 7)); until test -e go; do sleep 0.05; done"),
        call("execute_command", command="sleep 300", background=True),
        done(),
    )
    chat.say("Run")
    chat.button("Approve").click()
    expect(chat.log.locator(".output")).to_contain_text("42")
    spinner = chat.log.get_by_label("Running")
    assert spinner.evaluate("icon => icon.offsetHeight < icon.parentElement.offsetHeight / 1.5")
    code.project.write("go", "")
    expect(chat.view.get_by_label("Approval")).to_contain_text("sleep 300")
    chat.button("Approve").click()
    chat.finishes()
    expect(code.task_status).to_contain_text("1 in the background")
    chat.button("Stop sleep 300").click()
    expect(chat.button("Stop sleep 300")).to_be_hidden()
    expect(code.task_status).to_be_hidden()


def test_a_question_waits_behind_another_task_and_takes_a_click_or_words(code, chat):
    code.service.script(
        call("ask_followup_question", question="Which colour?", options=["Red", "Blue"]),
        done("Other work."),
        call("ask_followup_question", question="Which shade?"),
        done(),
    )
    chat.say("Paint it")
    expect(chat.button("Blue")).to_be_visible()
    chat.say("/new Something else")
    chat.finishes("Other work.")
    expect(chat.log).not_to_contain_text("Which colour?")
    chat.button("Waiting for you: Paint it").click()
    chat.button("Blue").click()
    expect(chat.log).to_contain_text("Which shade?")
    assert "Blue" in code.service.last.result.text
    chat.say("Navy")
    chat.finishes()
    assert "Navy" in code.service.last.result.text


def test_completion_a_selection_and_an_image_reach_the_model(code, chat):
    code.open("picked.txt", "chosen words\nother words\n")
    code.keyboard.press("Shift+End")
    code.command("Tenon: Add Selection to Tenon Chat")
    expect(chat.button("Remove picked.txt:1")).to_be_visible()
    expect(chat.input).to_be_focused()
    code.keyboard.type("/pl")
    code.keyboard.press("Tab")
    code.keyboard.type("See @not")
    expect(chat.view.get_by_role("option")).to_have_text(['@"my notes.md"'])
    code.keyboard.press("Enter")
    expect(chat.input).to_have_value('/plan See @"my notes.md" ')
    chat.input.evaluate(PASTE, [PIXEL, 4_000_000])
    expect(chat.view.get_by_role("alert")).to_contain_text("the limit is 3.75 MB")
    chat.input.evaluate(PASTE, [PIXEL, 0])
    expect(chat.view.get_by_alt_text("Attached image")).to_have_count(1)
    code.service.script(done())
    code.keyboard.press("Enter")
    chat.finishes()
    expect(chat.log.locator(".badge")).to_have_text("Plan")
    chat.button("Act").click()

    request = code.service.last
    assert "about otters" in request.text
    assert '">\nchosen words\n</selection>' in request.text
    (image,) = [block for block in request.messages[0]["content"] if block["type"] == "image"]
    assert base64.b64decode(image["source"]["data"]) == base64.b64decode(PIXEL)


def test_the_view_follows_the_end_only_while_the_user_is_there(code, chat):
    go_on = threading.Event()
    text = "".join(f"Line {number}.\n\n1. one\n\n2. two\n\n" for number in range(60))
    code.service.script(Reply(text + "The end.", chunk=7, midway=lambda: go_on.wait(30)))
    chat.say("Count")
    expect(chat.log.get_by_text("Line 29.")).to_be_in_viewport()
    chat.view.get_by_label("Conversation").press("Home")
    expect(chat.log.get_by_text("Line 0.")).to_be_in_viewport()
    go_on.set()
    chat.finishes("The end.")
    expect(chat.log.get_by_text("Line 0.")).to_be_in_viewport()
    expect(chat.log.locator("ol")).to_have_count(60)
    chat.button("Go to the end").click()
    expect(chat.log.get_by_text("The end.")).to_be_in_viewport()


def test_a_code_action_reveals_its_task_and_leaves_the_focus(code, chat):
    code.service.script(done("It adds."))
    code.command("View: Toggle Primary Side Bar Visibility")
    code.open("sum.txt", "1 + 1\n")
    code.keyboard.press("Shift+End")
    # A new selection asks for code actions by itself, which would cancel a request that is under way.
    expect(
        code.page.locator('.monaco-editor :is(.lightBulbWidget, [class*="lightbulb"]):visible')
    ).to_be_visible()
    code.keyboard.press("Control+.")
    action = code.page.locator(".action-widget .monaco-list-row", has_text="Explain")
    action.hover(force=True)  # The menu takes no click until the pointer has moved.
    action.click()
    expect(chat.log.get_by_text("It adds.")).to_be_visible()
    code.keyboard.type("typed")
    code.until(lambda: code.lines("sum.txt")[0] == "typed")


def test_a_move_that_waits_behind_a_hidden_view_is_announced_as_text(code, chat):
    name, go_on = "[x](command:tenon.restart).txt", threading.Event()
    code.project.write(name, "")
    move = call("move_file", path=name, new_path="y.txt")
    code.service.script(Reply(move, before=lambda: go_on.wait(30)), done())
    chat.say("Move it")
    expect(chat.button("Stop")).to_be_visible()
    code.command("View: Toggle Primary Side Bar Visibility")
    expect(code.page.locator(".part.sidebar")).to_be_hidden()
    go_on.set()
    toast = code.toasts.filter(has_text="waiting for you")
    expect(toast).to_contain_text("(command:tenon.restart)")
    expect(code.page.locator(".activitybar .badge:visible", has_text="1")).to_be_visible()
    toast.get_by_role("button", name="Show").click()
    chat.button("Approve").click()
    chat.finishes()
    assert code.project.exists("y.txt")


def test_reports_are_cards_and_mcp_lists_the_example_server(code, chat):
    servers = {"weather": {"command": sys.executable, "args": [str(WEATHER)]}}
    (code.project.home / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
    chat.say("/help")
    expect(chat.view.get_by_role("group", name="Commands")).to_contain_text("/mcp")
    chat.say("/context")
    expect(chat.view.get_by_role("group", name="Context")).to_contain_text("/review")
    chat.say("/mcp")
    expect(code.picker).to_contain_text("get_weather")
    code.keyboard.press("Escape")
    expect(chat.button("MCP 1/1")).to_be_visible()
    (code.project.home / "mcp.json").unlink()


def test_a_task_goes_on_after_the_server_is_killed(code, chat):
    code.service.script(["Before the crash.", call("execute_command", command="touch never")], done())
    chat.say("Remember the walrus")
    expect(chat.button("Approve")).to_be_visible()
    chat.view.get_by_label("Reason to reject").fill("half a reason")
    pid = re.search(r"process (\d+)", code.run_in_terminal("server", "status"))[1]
    os.kill(int(pid), signal.SIGKILL)
    expect(chat.log).to_contain_text("This turn was interrupted.")
    expect(chat.button("Approve")).to_be_hidden()
    expect(chat.input).to_have_value("half a reason")
    expect(code.task_status.filter(has_text="waiting")).to_be_hidden()
    chat.say("Go on")
    chat.finishes()
    expect(chat.log.get_by_text("Before the crash.")).to_have_count(1)
    assert "Remember the walrus" in code.service.last.text


def test_a_reload_keeps_the_task_the_draft_and_the_history(code, chat):
    code.service.script(done("First answer."), done("Second answer."))
    code.project.write("pixel.png", base64.b64decode(PIXEL))
    chat.say("The first task")
    chat.finishes("First answer.")
    chat.say("/new The second task")
    chat.finishes("Second answer.")
    chat.button("Attach a file or an image").click()
    code.pick("Image", "Image or Other File…")
    code.picker.get_by_text("pixel.png").click()
    expect(chat.button("Remove image 1")).to_be_visible()
    chat.input.fill("half a thought")
    storage = code.server.settings_file.parent / "globalStorage"
    code.until(lambda: any("half a thought" in path.read_text() for path in storage.rglob("drafts.json")))
    code.page.reload()  # Unlike the command, this gives VS Code no time to store its state.
    code.ready()
    code.command("Tenon: Focus on Tenon View")
    expect(chat.log).to_contain_text("Second answer.")
    expect(chat.input).to_have_value("half a thought")
    expect(chat.button("Remove image 1")).to_be_visible()
    code.command("Tenon: Show History")
    expect(code.picker).to_contain_text("Tenon History")
    code.pick("First answer", "The first task")
    expect(chat.log).to_contain_text("First answer.")
    expect(chat.log).not_to_contain_text("Second answer.")


def test_the_history_renames_a_task_and_deletes_it_after_asking(code, chat):
    code.service.script(done())
    chat.say("A poor title")
    chat.finishes()
    code.command("Tenon: Show History")
    press_in_history(code, "A poor title", "Rename")
    expect(code.picker).to_contain_text("Rename the Task")
    code.picker.locator("input").fill("A better title")
    code.keyboard.press("Enter")
    expect(chat.view.locator("header h1")).to_have_text("A better title")

    press_in_history(code, "A better title", "Delete")
    dialog = code.page.locator(".monaco-dialog-box")
    expect(dialog).to_contain_text("its checkpoints")
    dialog.get_by_role("button", name="Delete").click()
    expect(chat.view.get_by_text("What shall we work on?")).to_be_visible()
    expect(code.picker).to_be_visible()
    expect(code.picker).not_to_contain_text("A better title")


def press_in_history(code, title, button):
    row = code.picker.locator(".monaco-list-row", has_text=title)
    row.hover()
    row.get_by_label(button, exact=True).click()


def test_the_plan_button_and_a_selection_count_during_a_turn(code, chat):
    go_on = threading.Event()
    write = call("write_to_file", path="unwanted.txt", content="x\n")
    code.service.script(Reply(write, before=lambda: go_on.wait(60)), done())
    chat.say("Begin")
    chat.button("Plan").click()
    for name, text in {"quoting.txt": 'see @"my notes.md"\n', ".env": "KEY=4711\n"}.items():
        code.open(name, text)
        code.keyboard.press("Shift+End")
        code.command("Tenon: Add Selection to Tenon Chat")
        expect(chat.button(f"Remove {name}:1")).to_be_visible()
    chat.say("These too")
    expect(chat.log).to_contain_text("Attached: quoting.txt:1")
    expect(chat.log).to_contain_text("Did not attach the text from .env")
    go_on.set()
    chat.finishes()
    chat.button("Act").click()
    news = code.service.last.news
    assert "Plan mode refuses" in news and 'see @"my notes.md"' in news
    assert "otters" not in news and "4711" not in news
