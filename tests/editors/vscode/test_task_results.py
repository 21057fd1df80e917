"""Worktrees, the review of a task's result, and its commit."""

from playwright.sync_api import expect

from support import call, done, edit

WINDOW = {"settings": {"tenon.autoApprove": ["read", "edit"]}}


def commit_files(code, **files):
    for name, content in files.items():
        code.project.write(f"{name}.txt", content)
    code.project.git("config", "user.name", "Test")
    code.project.git("config", "user.email", "test@example.com")
    code.project.git("add", "-A")
    code.project.git("commit", "-qm", "Begin")


def lens(code, title):
    return code.page.locator(".codelens-decoration a:visible", has_text=title)


def active_tab(code):
    return code.page.locator(".editor-group-container.active .tab.active")


def struck_out(code):
    """Return the removed lines that are drawn at the ends of the file's own."""
    return code.page.locator(".view-line span").evaluate_all(
        """spans => spans.map(span => getComputedStyle(span, "::after"))
            .filter(style => style.textDecorationLine === "line-through")
            .map(style => JSON.parse(style.content)).sort()"""
    )


def test_a_result_is_reviewed_in_its_files_while_typing_and_then_committed(code, chat):
    commit_files(code, first="one\n-\n-\ntwo\n-\n-\ngone\n-\n-\nend\n", second="three\n")
    code.run(
        edit("first.txt", "one\n-\n-\ntwo\n-\n-\ngone\n-", "ONE\n-\n-\nTWO\n-\n-\n-"),
        edit("second.txt", "three", "THREE"),
    )
    chat.button("Review").click()
    expect(lens(code, "Keep")).to_have_count(3)
    code.until(lambda: struck_out(code) == ["gone", "one", "two"], "the removed lines")

    # These two keys decide in the review of a waiting edit. Here they are the user's.
    code.keyboard.press("Control+End")
    code.keyboard.type("typed word")
    code.keyboard.press("Control+Backspace")
    code.keyboard.press("Control+Enter")
    code.keyboard.press("Alt+F5")
    expect(active_tab(code)).to_contain_text("second.txt")
    code.keyboard.press("Shift+Alt+F5")
    expect(active_tab(code)).to_contain_text("first.txt")
    code.keyboard.press("Control+k")
    code.keyboard.press("Control+Enter")
    expect(active_tab(code)).to_contain_text("second.txt")

    code.service.script(done("I have seen the comment."))
    expect(lens(code, "Comment")).to_have_count(1)
    lens(code, "Comment").click()
    code.picker.locator("input").fill("Why capitals?")
    code.keyboard.press("Enter")
    chat.finishes("I have seen the comment.")
    assert "Why capitals?" in code.service.last.news
    assert "THREE" in code.service.last.news

    code.keyboard.press("Control+End")
    code.command("Tenon: Keep All Changes in This File")
    expect(active_tab(code)).to_contain_text("first.txt")
    expect(lens(code, "Keep")).to_have_count(2)
    expect(code.page.locator(".codelens-decoration:visible", has_text="1 of 2")).to_be_visible()
    code.keyboard.press("Control+k")
    code.keyboard.press("Control+Backspace")
    expect(lens(code, "Bring Back")).to_have_count(1)
    code.command("Tenon: End the Review")
    expect(lens(code, "Keep")).to_have_count(0)
    assert struck_out(code) == []
    code.open("first.txt")
    code.keyboard.press("Control+s")
    code.until(lambda: code.disk("first.txt") == b"one\n-\n-\nTWO\n-\n-\n-\n-\nend\ntyped \n", "the save")

    code.service.script("Shout")
    chat.button("Commit…").click()
    message = chat.view.get_by_label("Commit message")
    expect(message).to_have_value("Shout")
    message.fill("Shout\n\nIt is louder.")
    chat.button("Commit").click()
    expect(message).to_be_hidden()
    assert code.project.git("log", "-1", "--format=%B").strip() == "Shout\n\nIt is louder."
    assert code.project.git("show", "HEAD:first.txt") == "one\n-\n-\nTWO\n-\n-\n-\n-\nend\n"


def test_a_worktree_is_merged_with_what_was_typed_in_it_and_its_tab_closes(code, chat):
    commit_files(code, apart="old\n-\n-\nend\n")
    chat.button("Worktree").click()
    code.service.script(edit("apart.txt", "old", "new"), done("See [the file](apart.txt)."))
    chat.say("Work apart")
    chat.finishes("See the file.")
    expect(chat.view.get_by_text("In a worktree, not yet merged")).to_be_visible()
    assert code.disk("apart.txt") == b"old\n-\n-\nend\n"

    chat.log.get_by_text("the file", exact=True).click()
    code.until(lambda: code.lines("apart.txt")[:1] == ["new"], "the worktree's file")
    expect(active_tab(code).locator('[aria-label*="In the worktree of"]')).to_be_visible()
    expect(code.page.locator(".monaco-editor.focused")).to_be_visible()
    code.keyboard.press("Control+End")
    code.keyboard.type("typed")
    code.until(lambda: code.is_unsaved("apart.txt"))
    chat.button("Merge").click()
    code.until(lambda: code.disk("apart.txt") == b"new\n-\n-\nend\ntyped", "the merge")
    expect(chat.log).to_contain_text("Merged 1 file")
    expect(chat.log).not_to_contain_text("A merge brought")
    expect(code.page.locator('.tab [aria-label*="worktrees"]')).to_have_count(0)
    expect(code.page.locator(".tabs-container .tab")).to_have_count(1)
    expect(chat.button("Commit…")).to_be_visible()


def test_a_conflict_is_listed_and_handed_over_and_a_discard_is_confirmed(code, chat):
    commit_files(code, both="line\n")
    chat.button("Worktree").click()
    code.run(edit("both.txt", "line", "the task's"))
    code.project.write("both.txt", "the user's\n")
    chat.button("Merge").click()
    expect(chat.view.get_by_text("In conflict with your lines: both.txt")).to_be_visible()

    code.command("Tenon: New Task")
    expect(chat.button("Worktree")).to_have_attribute("aria-pressed", "false")
    chat.button("In conflict: Go on").click()
    code.service.script(
        call("read_file", path="both.txt"),
        call("write_to_file", path="both.txt", content="ours\n"),
        done("Resolved."),
    )
    chat.button("Resolve").click()
    chat.finishes("Resolved.")

    chat.button("Discard…").click()
    code.page.locator(".monaco-dialog-box").get_by_role("button", name="Discard").click()
    expect(chat.button("Merge")).to_be_hidden()
    assert code.disk("both.txt") == b"the user's\n"
