"""Waiting edits in VS Code."""

import itertools
import re

import pytest
from playwright.sync_api import expect

from support import call, edit, wait_for

OLD = "def area(w, h):\n    return w + h\n\n\ndef half(n):\n    return n / 3\n\n\n# notes\n"
NEW = OLD.replace("w + h", "w * h").replace("n / 3", "n / 2")
REVIEW = '.monaco-editor[data-uri^="tenon-review:"]'
WINDOW = {
    "linked": True,
    "files": {
        "tsconfig.json": {},
        "one.ts": "export const size = 1;\n",
        "two.ts": 'import { size } from "./one";\n\nconsole.log(size);\n',
    },
}


def ask(code, *calls):
    """Gives a function that waits for the turn's end, and gives the last result."""
    finish = code.ask(*calls)

    def result():
        last = finish()[-1]
        expect(code.boxes).to_have_count(0)
        expect(review_tabs(code)).to_have_count(0)
        return last.result

    return result


def rewrite(name):
    return [call("read_file", path=name), call("write_to_file", path=name, content=NEW)]


def review_tabs(code):
    return code.page.locator(".tabs-container .tab", has_text="(Tenon's ")


def editor(code, name):
    return code.page.locator(f'.editor-instance > .monaco-editor[data-uri*="/{name}"]')


def shows(code, text):
    """Wait until the review shows this text, in a change's box or in a stand-in for the file."""
    expect(code.page.locator(f".review-widget, {REVIEW} .view-line", has_text=text).first).to_be_visible()


def drawn(code, name):
    """Return the lines of a file and of its boxes from top to bottom, each after the sign that marks it."""
    return editor(code, name).evaluate(
        """editor => {
            const all = selector => [...editor.querySelectorAll(selector)];
            const top = node => Math.round(node.getBoundingClientRect().top);
            const red = new Set(all(".view-overlays .cdr[style*='width:100%']").map(top));
            const rows = all(".view-line:not(.review-widget *)").map(
                row => [top(row), (red.has(top(row)) ? "-" : " ") + row.textContent.replaceAll("\\xa0", " ")]
            );
            for (const box of all(".review-widget pre"))
                for (const line of box.textContent.split("\\n"))
                    rows.push([top(box), line.replace(/^ *\\d+ /, "").trimEnd()]);
            return rows.sort((first, second) => first[0] - second[0]).map(row => row[1]);
        }"""
    )


def click(code, label, change=""):
    """Click the only button with this label, or that of the change with this title."""
    box = code.boxes.filter(has_text=change)
    code.box_button(label).and_(box.locator("a")).click()


def title_button(code, label):
    return code.page.locator(".editor-actions a", has_text=label)


def enter_review(code):
    code.command("Tenon: Review the Waiting Edit")
    expect(code.page.locator(".statusbar")).to_contain_text("Enter accepts")
    expect(code.page.locator(".editor-instance > .monaco-editor.focused")).to_be_visible()


def test_a_tasks_changes_are_shown_against_the_live_files(code):
    code.project.write("first.txt", "first old\n")
    code.project.write("second.txt", "second old\n")
    for count, name in enumerate(["first", "second"], 1):
        result = ask(code, edit(f"{name}.txt", f"{name} old", f"{name} new"))
        shows(code, f"{name} new")
        code.command("Tenon: Accept the Edit")
        result()
        code.command("Tenon: Show the Task's Changes")
        diffs = code.page.locator(".monaco-diff-editor:visible")
        expect(diffs).to_have_count(count)
        expect(diffs.last).to_contain_text(f"{name} old")
        expect(diffs.last).to_contain_text(f"{name} new")
        expect(diffs.last).to_have_class(re.compile("side-by-side"))
        code.close_editors()


def test_a_replys_edits_are_one_review_decided_by_hunk_by_file_and_for_the_rest(code):
    names = ["api/main.py", "web/main.py", "zoo.py"]
    for name in names:
        code.project.write(name, OLD)
    first = [edit(name, "    return w + h", "    return w * h") for name in names]
    second = [edit(name, "    return n / 3", "    return n / 2") for name in names[:2]]
    finish = code.ask([*first, *second])
    expect(code.chat.get_by_label("Approval").locator(".folder")).to_have_text(["api", "web", ""])
    click(code, "Reject", "1 of 5 · Edit api/main.py")
    expect(code.box_button("Accept Instead")).to_be_visible()
    click(code, "Accept")
    shows(code, "3 of 5 · Edit web/main.py")
    click(code, "Reject File")
    shows(code, "5 of 5 · Edit zoo.py")
    code.chat.get_by_title("Review api/main.py").click()
    shows(code, "Rejected · 1 of 5")
    code.chat.get_by_role("button", name="Approve", exact=True).click()
    finish()

    wanted = [OLD.replace("n / 3", "n / 2"), OLD, OLD.replace("w + h", "w * h")]
    assert [code.project.read(name) for name in names] == wanted


def change_proposal(code, typed):
    click(code, "Edit Proposal")
    own = code.page.locator('.monaco-editor.focused[data-uri^="tenon-proposal:"]')
    expect(own).to_be_visible()
    expect(review_tabs(code)).to_have_count(1)
    code.keyboard.press("Control+End")
    code.keyboard.type(typed)
    expect(own).to_contain_text(typed)


def test_a_proposal_is_changed_before_it_is_accepted(code):
    code.open("own.py", OLD)
    result = ask(code, *rewrite("own.py"))
    expect(code.box_button("Accept")).to_have_count(2)
    click(code, "Reject", "1 of")
    expect(code.box_button("Accept Instead")).to_be_visible()
    change_proposal(code, "# mine")
    code.keyboard.press("Control+Enter")  # In a text that can be edited, this adds a line.
    code.keyboard.type("# too")
    expect(code.page.locator(".monaco-diff-editor")).to_contain_text("# too")
    title_button(code, "Accept All").click()

    assert "The user changed your edit" in result().text and "+# mine" in result().text
    assert code.project.read("own.py").rstrip() == OLD.replace("n / 3", "n / 2") + "# mine\n# too"


def test_an_own_version_is_sent_by_the_chats_button_and_can_be_rejected_by_file(code):
    names = ["own-first.py", "own-second.py"]
    for name in names:
        code.project.write(name, OLD)
    first = [edit(name, "    return w + h", "    return w * h") for name in names]
    finish = code.ask([*first, edit(names[0], "    return n / 3", "    return n / 2")])
    click(code, "Accept", "1 of")
    expect(code.box_button("Reject Instead")).to_be_visible()
    change_proposal(code, "# unwanted")
    code.command("Tenon: Reject This File's Changes")
    click(code, "Edit Proposal", "own-second.py")
    own = code.page.locator('.monaco-editor.focused[data-uri^="tenon-proposal:"][data-uri*="own-second.py"]')
    expect(own).to_be_visible()
    code.keyboard.press("Control+End")
    code.keyboard.type("# mine")
    expect(own).to_contain_text("# mine")
    code.chat.get_by_role("button", name="Approve", exact=True).click()
    finish()

    assert code.project.read(names[0]) == OLD
    assert code.project.read(names[1]) == OLD.replace("w + h", "w * h") + "# mine"


def test_a_changed_proposal_stays_open_when_its_turn_is_cancelled(code):
    ask(code, call("write_to_file", path="dropped.py", content=NEW))
    change_proposal(code, "# precious")
    code.command("Tenon: Stop")
    expect(code.chat.get_by_role("log")).to_contain_text("Stopped.")
    expect(code.page.locator(".monaco-diff-editor")).to_contain_text("# precious")
    assert not code.project.exists("dropped.py")


def test_the_user_types_on_while_the_edit_shows_and_waits(code):
    code.open("typing.py", OLD)
    go = []
    read, write = rewrite("typing.py")
    before = len(code.service.requests)
    result = ask(code, read, lambda _: wait_for(lambda: go) and write)
    code.until(lambda: len(code.service.requests) == before + 2)
    code.open("typing.py")
    code.keyboard.press("Control+End")
    go.append(True)
    code.keyboard.type("# typed while it came", delay=40)
    expect(code.box_button("Accept")).to_have_count(2)
    code.keyboard.type(" and after")
    code.until(lambda: code.lines("typing.py") == (OLD + "# typed while it came and after").split("\n"))
    expect(editor(code, "typing.py").locator(".review-widget").first).to_contain_text("2 +    return w * h")
    expect(code.page.locator(".tabs-container .tab")).to_have_count(1)
    expect(code.page.locator(".editor-actions a", has_text="All")).to_have_text(["Accept All", "Reject All"])

    code.command("Tenon: Accept the Edit")

    assert not result().is_error
    assert code.lines("typing.py") == (NEW + "# typed while it came and after").split("\n")
    assert code.disk("typing.py") == OLD.encode() and code.is_unsaved("typing.py")


def test_part_of_an_edit_is_accepted_with_the_mouse(code):
    code.open("part.py", OLD)
    result = ask(code, *rewrite("part.py"))
    expect(code.box_button("Accept")).to_have_count(2)
    click(code, "Accept", "1 of")
    expect(code.box_button("Reject Instead")).to_be_visible()
    click(code, "Reject")

    assert "rejected and not applied" in result().text and "+    return n / 2" in result().text
    assert code.disk("part.py") == OLD.replace("w + h", "w * h").encode()
    assert code.lines("part.py")[1] == "    return w * h" and not code.is_unsaved("part.py")
    code.open("part.py")
    code.keyboard.press("Control+z")
    code.until(lambda: code.lines("part.py") == OLD.split("\n"))


@pytest.mark.parametrize("where", ["palette", "chat"])
def test_rejecting_the_edit_writes_not_even_what_was_accepted(code, where):
    name = f"rejected-in-{where}.py"
    code.open(name, OLD)
    result = ask(code, *rewrite(name))
    expect(code.box_button("Accept")).to_have_count(2)
    click(code, "Accept", "1 of")
    expect(code.box_button("Reject Instead")).to_be_visible()
    if where == "palette":
        code.command("Tenon: Reject the Edit")
    else:
        code.chat.get_by_role("button", name="Reject", exact=True).click()

    assert result().is_error
    assert code.disk(name) == OLD.encode() and not code.is_unsaved(name)


def test_the_light_bulb_keeps_a_rejection(code):
    code.open("bulb.py", OLD)
    result = ask(code, *rewrite("bulb.py"))
    expect(code.box_button("Accept")).to_have_count(2)
    click(code, "Reject", "2 of")
    expect(code.box_button("Accept Instead")).to_be_visible()
    code.page.locator(".view-line", has_text="w + h").click()
    code.code_action("Approve: Edit bulb.py")
    code.keyboard.press("Enter")

    assert "rejected and not applied" in result().text
    assert code.disk("bulb.py") == OLD.replace("w + h", "w * h").encode()


def test_a_touched_hunk_is_flagged_and_can_be_left_out(code):
    code.open("touched.py", OLD)
    result = ask(code, *rewrite("touched.py"))
    expect(code.box_button("Accept")).to_have_count(2)
    code.page.locator(".view-line", has_text="w + h").click()
    code.keyboard.press("End")
    code.keyboard.insert_text(" + 1\n")
    expect(code.boxes.filter(has_text="You changed these lines")).to_have_count(1)

    code.command("Tenon: Reject the Change at the Cursor")
    expect(code.box_button("Accept Instead")).to_be_visible()
    code.command("Tenon: Accept the Edit")

    assert not result().is_error
    lines = code.lines("touched.py")
    assert "    return w + h + 1" in lines and "    return n / 2" in lines


def test_hunks_of_a_misread_file_are_decided_with_keys(code):
    old = OLD.replace("w + h", "w + h  # déjà prêt, voilà")
    code.project.write("keys.py", old.encode("latin-1"))
    result = ask(code, *rewrite("keys.py"))
    expect(code.box_button("Accept")).to_have_count(2)
    shows(code, "w * h")
    enter_review(code)
    code.keyboard.press("Control+Backspace")
    expect(code.box_button("Accept Instead")).to_be_visible()
    code.keyboard.press("Control+Enter")

    assert not result().is_error
    assert code.disk("keys.py") == old.replace("n / 3", "n / 2").encode("latin-1")


def test_the_reviews_keys_type_in_the_file_unless_the_user_has_just_entered_the_review(code):
    code.open("lent.py", OLD)
    result = ask(code, *rewrite("lent.py"))
    expect(code.box_button("Accept")).to_have_count(2)
    code.open("lent.py")
    for count, entered in enumerate([False, True], 1):
        if entered:
            enter_review(code)
            expect(code.page.locator(".statusbar")).to_contain_text("Ln 2,")
        with code.link.held():  # So the window has yet to learn that typing has taken the keys back.
            code.keyboard.press("Control+End")
            code.keyboard.type("# kept dropped")
            code.keyboard.press("Control+Backspace")
        code.until(lambda count=count: code.lines("lent.py").count("# kept ") == count)
        code.keyboard.press("Control+Enter")
        code.until(lambda: code.lines("lent.py")[-2:] == ["# kept ", ""])
    code.keyboard.press("Control+s")

    code.until(lambda: code.project.read("lent.py") == OLD + "# kept \n# kept \n")
    expect(code.box_button("Accept")).to_have_count(2)
    title_button(code, "Reject All").click()
    assert result().is_error


def test_a_whole_edit_is_decided_with_keys_and_a_warning_is_shown_first(code):
    def press(key):
        shows(code, "w * h")
        enter_review(code)
        code.keyboard.press(key)

    result = ask(code, call("write_to_file", path="whole.py", content=NEW))
    press("Control+Shift+Backspace")
    assert result().is_error and not code.project.exists("whole.py")

    result = ask(code, call("write_to_file", path=".git/hooks/pre-commit", content=NEW))
    warning = code.chat.get_by_label("Approval").locator(".note.warning").first.inner_text()
    press("Control+Shift+Enter")
    dialog = code.page.locator(".monaco-dialog-box")
    expect(dialog).to_contain_text(warning)
    assert not code.project.exists(".git/hooks/pre-commit")
    dialog.get_by_role("button", name="Accept").click()
    assert not result().is_error
    assert code.disk(".git/hooks/pre-commit") == NEW.encode()


def test_a_new_file_is_rejected_with_a_reason_and_a_deletion_is_shown(code):
    code.project.write("gone.txt", "-- last words\n")
    result = ask(code, call("write_to_file", path="新 file.py", content=NEW))
    shows(code, "w * h")
    code.command("Tenon: Reject the Edit with a Reason…")
    code.picker.locator("input").fill("Not there")
    code.keyboard.press("Enter")
    assert "Their reason: Not there" in result().text
    assert not (code.project.root / "新 file.py").exists()

    result = ask(code, call("delete_file", path="gone.txt"))
    shows(code, "-- last words")
    title_button(code, "Accept All").click()
    assert not result().is_error
    assert not (code.project.root / "gone.txt").exists()


def test_a_rename_is_reviewed_by_file(code):
    code.open("one.ts")
    result = ask(code, call("rename_symbol", path="one.ts", line=1, symbol="size", new_name="width"))
    shows(code, "1 of 3 · Edit one.ts")
    code.command("Tenon: Accept This File's Changes")
    shows(code, "log(width)")
    code.command("Tenon: Reject This File's Changes")

    assert "two.ts" in result().text
    assert code.disk("one.ts") == b"export const width = 1;\n"
    assert code.disk("two.ts") == WINDOW["files"]["two.ts"].encode()


def test_saving_for_a_command_spares_a_misread_file(code):
    latin1 = "Le café est déjà prêt, voilà.\n".encode("latin-1")
    for name, content in {"latin.txt": latin1, "plain.txt": "text\n"}.items():
        code.open(name, content)
        code.keyboard.type("mine ")
    result = ask(code, call("execute_command", command="true"))
    code.chat.get_by_role("button", name=re.compile("^Save")).click()

    code.until(lambda: code.disk("plain.txt") == b"mine text\n")
    expect(code.chat.get_by_text("Reopen with Encoding")).to_be_visible()
    assert code.disk("latin.txt") == latin1
    code.chat.get_by_role("button", name="Run Without Saving").click()
    assert "latin.txt" in result().text
    assert code.service.requests[-2].section("code-server Visible Files") == ["plain.txt"]


def test_the_review_closes_when_the_server_stops(code):
    code.open("stopped.py", OLD)
    ask(code, edit("stopped.py", "    return w + h", "    return w * h"))
    expect(code.boxes).to_have_count(1)
    code.command("Tenon: Restart Server")
    code.page.get_by_role("button", name="Stop Its Work and Restart").click()
    expect(code.boxes).to_have_count(0)
    assert code.disk("stopped.py") == OLD.encode()


def test_with_split_editors_the_keyboard_returns_to_the_users_file(code):
    code.open("mine.py", OLD)
    code.command("View: New Editor Group to the Right")
    code.open("beside.py", "beside\n")
    code.page.locator('.monaco-editor[data-uri$="/mine.py"]').click()
    code.keyboard.press("Control+End")
    result = ask(code, edit("mine.py", "    return w + h", "    return w * h"))
    click(code, "Accept")
    assert not result().is_error

    code.keyboard.type("# more")

    code.until(
        lambda: "# more" in code.lines("mine.py") + code.lines("beside.py") or code.is_unsaved("beside.py")
    )
    assert code.lines("mine.py")[-1] == "# more" and code.lines("beside.py") == ["beside", ""]


def test_a_long_new_line_is_not_cut_off(code):
    code.open("long.txt", "short\n")
    result = ask(code, edit("long.txt", "short", "many words " * 30 + "end"))
    lines = code.boxes.locator("pre")
    expect(lines).to_contain_text("end")
    code.until(lambda: lines.evaluate("pre => pre.clientWidth > 0 && pre.scrollWidth <= pre.clientWidth"))
    click(code, "Reject")
    assert result().is_error


def functions(*names):
    return "\n".join(f"def {name}(path):\n    check(path)\n    return {name}_it(path)\n" for name in names)


CASES = {
    "reset": (functions("load", "legacy", "save"), functions("load", "save", "reset")),
    # VS Code's diff would keep the one long line, and move the two short ones.
    "moved": (f"a = 1\nb = 2\n{'long' * 6} = 3\n", f"{'long' * 6} = 3\na = 1\nb = 2\n"),
}


@pytest.mark.parametrize(("case", "choice"), [("reset", "AR"), ("moved", "RA")])
def test_a_choice_of_buttons_gives_what_the_screen_showed(code, case, choice):
    name, (old, new) = f"{case}{choice}.txt", CASES[case]
    code.project.write(name, old)
    result = ask(code, call("read_file", path=name), call("write_to_file", path=name, content=new))
    expect(code.box_button("Accept")).to_have_count(2)
    shown = code.until(
        lambda: (rows := drawn(code, name)) and {"-", "+"} <= {row[0] for row in rows} and rows
    )
    runs = [list(run) for _, run in itertools.groupby(shown, lambda row: row[0] == " ")]
    blocks = [run for run in runs if run[0][0] != " "]
    verdicts = iter(choice)
    wanted = []
    for run in runs:
        dropped = {"A": "-", "R": "+"}[next(verdicts)] if run in blocks else None
        wanted += [row[1:] for row in run if row[0] != dropped]

    for number, verdict in enumerate(choice, 1):
        expect(code.boxes.filter(has_text="Instead")).to_have_count(number - 1)
        click(code, {"A": "Accept", "R": "Reject"}[verdict], f"{number} of 2")
    result()

    assert len(blocks) == 2
    assert code.project.read(name) == "\n".join(wanted)
    if (case, choice) == ("reset", "AR"):
        assert code.project.read(name) == functions("load", "save")
