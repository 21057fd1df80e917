"""Edits, moves and commands meet VS Code's buffers. Edits and commands are approved by the settings."""

import re

from playwright.sync_api import expect

from support import call, done, edit, wait_for

WINDOW = {
    "settings": {
        "tenon.autoApprove": ["read", "edit", "command"],
        "editor.formatOnSave": True,
        "files.watcherExclude": {"**/unwatched/**": True},
        "files.trimTrailingWhitespace": True,
        "files.insertFinalNewline": True,
    }
}
LATIN1 = "Le café est déjà prêt, voilà.\n\nsize = 1\n".encode("latin-1")


def tabs(code):
    return code.page.locator(".tabs-container .tab").evaluate_all(
        "tabs => tabs.map(tab => tab.dataset.resourceName)"
    )


def test_clean_files_keep_every_other_byte_whether_active_behind_or_hidden(code):
    files = {
        "behind.json": b'\xef\xbb\xbf{"a":1,   \r\n"size":1}',
        "mixed.txt": b"one  \r\ntwo\nsize:1\r\nlast",
        "wide.txt": "é \nsize:1".encode("utf-16"),
        "active.json": b'\xef\xbb\xbf{"a":1,   \r\n"size":1}',
    }
    for name, content in files.items():
        code.open(name, content)
    opened = tabs(code)
    files["藏 起来.txt"] = "汉字  \r\nsize:1".encode()
    code.project.write("藏 起来.txt", files["藏 起来.txt"])
    lines = {name: '"size":1}' if name.endswith("json") else "size:1" for name in files}

    last = code.run([edit(name, line, line.replace(":1", ":2")) for name, line in lines.items()])[-1]

    assert [result.is_error for result in last.results] == [False] * len(files)
    for name, content in files.items():
        assert code.disk(name) == content.replace(b'e":1', b'e":2').replace(b"e:1", b"e:2").replace(
            b":\x001", b":\x002"
        )
        assert not code.is_unsaved(name)
    assert tabs(code) == opened
    for name in ("active.json", "behind.json"):
        code.open(name)
        code.until(lambda: code.lines(name) == ['{"a":1,   ', '"size":2}'])  # noqa: B023
        code.keyboard.press("Control+z")
        code.until(lambda: code.lines(name) == ['{"a":1,   ', '"size":1}'])  # noqa: B023


def test_an_edit_in_the_middle_of_typing_is_one_undo_step_and_saves_nothing(code):
    code.open("typing.txt", "a = 1\n\nb = 1\n\n")
    go = []
    change = call("write_to_file", path="typing.txt", content="a = 2\n\nb = 2\n\n")
    code.service.script(
        call("read_file", path="typing.txt"), lambda _: wait_for(lambda: go) and change, done()
    )
    before = len(code.service.requests)
    code.say("Go on")
    code.until(lambda: len(code.service.requests) == before + 2)
    code.open("typing.txt")
    code.keyboard.press("Control+End")
    code.keyboard.type("mine")
    go.append(True)
    code.until(lambda: len(code.service.requests) == before + 3)
    code.keyboard.type("more")

    for a, typed in [(2, "minemore"), (2, "mine"), (1, "mine")]:
        wanted = [f"a = {a}", "", f"b = {a}", "", typed]
        code.until(lambda: code.lines("typing.txt") == wanted, wanted)  # noqa: B023
        code.keyboard.press("Control+z")
    assert code.disk("typing.txt") == b"a = 1\n\nb = 1\n\n"


def test_typing_that_meets_an_edit_on_disk_is_kept_with_the_edit(code):
    code.open("unwatched/race.txt", "first\n\nsize = 1\n")  # VS Code's reload would win nearly every time.
    code.command("View: New Editor Group to the Right")
    code.open("other.txt", "other\n")
    go = []
    finish = code.ask(lambda _: wait_for(lambda: go) and edit("unwatched/race.txt", "size = 1", "size = 22"))
    code.page.locator('.monaco-editor[data-uri$="/other.txt"]').click()
    go.append(True)
    wait_for(lambda: b"22" in code.disk("unwatched/race.txt"), "the edit")
    code.keyboard.press("Control+1")
    code.keyboard.type("mine ")
    assert not finish()[-1].result.is_error
    code.until(lambda: code.lines("race.txt") == ["mine first", "", "size = 22", ""])
    code.keyboard.press("Control+s")
    code.until(lambda: code.disk("unwatched/race.txt") == b"mine first\n\nsize = 22\n")
    code.until(lambda: not code.is_unsaved("race.txt"))


def test_a_misread_file_is_never_saved_over(code):
    code.open("clean.txt", LATIN1)
    code.open("unsaved.txt", LATIN1)
    code.keyboard.type("mine ")

    code.run([edit(name, "size = 1", "size = 2") for name in ("clean.txt", "unsaved.txt")])

    assert code.disk("clean.txt") == LATIN1.replace(b"1", b"2")
    assert code.disk("unsaved.txt") == LATIN1
    assert code.lines("unsaved.txt")[2] == "size = 2" and code.is_unsaved("unsaved.txt")
    expect(code.toasts.filter(has_text="Reopen with Encoding")).to_have_count(2)
    code.command("Notifications: Clear All Notifications")


def test_an_untitled_buffer_is_edited_and_stays_unsaved(code):
    code.command("File: New Untitled Text File")
    expect(code.page.locator('.monaco-editor.focused[data-uri^="untitled"]')).to_be_visible()
    code.keyboard.type("draft")

    code.run(edit("(unnamed Untitled-1)", "draft", "final"))

    expect(code.page.locator(".editor-instance .view-lines")).to_have_text("final")
    assert code.is_unsaved("Untitled-1")


def test_tabs_follow_moves_and_commands(code):
    code.open("old.txt", "text\n")
    code.keyboard.type("mine ")
    code.open("still.txt", "before\n")

    code.run(
        call("move_file", path="old.txt", new_path="sub/new.txt"),
        call("move_file", path="still.txt", new_path="moved.txt"),
        call("execute_command", command="echo after > moved.txt"),
    )

    assert tabs(code) == ["new.txt", "moved.txt"]
    code.until(lambda: code.lines("moved.txt") == ["after", ""])
    code.open("sub/new.txt")
    assert code.lines("new.txt") == ["mine text", ""] and code.is_unsaved("new.txt")
    assert code.disk("sub/new.txt") == b"text\n"
    assert not (code.project.root / "old.txt").exists() and not (code.project.root / "still.txt").exists()


def test_the_model_is_told_of_visible_files_and_of_tabs_not_yet_loaded(code):
    code.open("asleep.txt", "1\n")
    code.open("left.txt", "2\n")
    code.command("View: New Editor Group to the Right")
    code.open("right.txt", "3\n")
    code.reload()

    first = code.run(call("move_file", path="asleep.txt", new_path="awake.txt"))[0]

    def names(heading):
        whole = re.search(rf"^# (.*{heading})", first.news, re.MULTILINE)[1]
        return sorted(line.split()[0] for line in first.section(whole))

    assert names("Visible Files") == ["left.txt", "right.txt"]
    assert names("Open Tabs") == ["asleep.txt", "left.txt", "right.txt"]
    assert tabs(code) == ["awake.txt", "left.txt", "right.txt"]
