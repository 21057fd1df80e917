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
        expect(review_tabs(code)).to_have_count(0)
        return last.result

    return result


def rewrite(name):
    return [call("read_file", path=name), call("write_to_file", path=name, content=NEW)]


def review_tabs(code):
    return code.page.locator(".tabs-container .tab", has_text="(Tenon's ")


def proposed(code):
    return code.page.locator(f"{REVIEW} .view-lines")


def drawn(code):
    """The review's lines, each after the sign that its colour stands for."""
    return code.page.locator(REVIEW).evaluate(
        """editor => {
            const all = selector => [...editor.querySelectorAll(selector)];
            const top = row => parseInt(row.style.top);
            const signs = new Map(all(".view-overlays .cdr[style*='width:100%']").map(mark => {
                const [red, green] = getComputedStyle(mark).backgroundColor.match(/\\d+/g).map(Number);
                return [top(mark.parentElement), red > green ? "-" : "+"];
            }));
            return all(".view-line")
                .sort((first, second) => top(first) - top(second))
                .map(row => (signs.get(top(row)) ?? " ") + row.textContent.replaceAll("\\xa0", " "));
        }"""
    )


def lens(code, title):
    return code.page.locator(".codelens-decoration a", has_text=title)


def button(code, title):
    return code.page.locator(f'.editor-actions a[aria-label^="{title}"]')


def test_a_tasks_changes_are_shown_against_the_live_files(code):
    code.project.write("first.txt", "first old\n")
    code.project.write("second.txt", "second old\n")
    for count, name in enumerate(["first", "second"], 1):
        result = ask(code, edit(f"{name}.txt", f"{name} old", f"{name} new"))
        expect(proposed(code)).to_contain_text(f"{name} new")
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
    names = ["hunks.py", "left.py", "rest.py"]
    for name in names:
        code.project.write(name, OLD)
    first = [edit(name, "    return w + h", "    return w * h") for name in names]
    finish = code.ask([*first, edit("hunks.py", "    return n / 3", "    return n / 2")])
    expect(review_tabs(code)).to_contain_text(["hunks.py (Tenon's edit 1/3)"])
    expect(code.chat.get_by_label("Approval").locator(".file")).to_have_text(names)
    lens(code, re.compile("Reject$")).first.click()
    expect(lens(code, "Accept instead")).to_be_visible()
    lens(code, re.compile("Accept$")).click()
    expect(code.page.locator(f'{REVIEW}[data-uri*="left.py"]')).to_be_visible()
    expect(lens(code, "instead")).to_have_count(0)
    lens(code, "Reject File").click()
    expect(code.page.locator(f'{REVIEW}[data-uri*="rest.py"]')).to_be_visible()
    code.chat.get_by_role("button", name="Approve", exact=True).click()
    finish()

    wanted = [OLD.replace("n / 3", "n / 2"), OLD, OLD.replace("w + h", "w * h")]
    assert [code.project.read(name) for name in names] == wanted


def change_proposal(code, typed):
    code.chat.get_by_role("button", name="Change", exact=True).click()
    own = code.page.locator('.monaco-editor.focused[data-uri^="tenon-proposal:"]')
    expect(own).to_be_visible()
    expect(review_tabs(code)).to_have_count(1)
    code.keyboard.press("Control+End")
    code.keyboard.type(typed)
    expect(own).to_contain_text(typed)


def test_a_proposal_is_changed_before_it_is_accepted(code):
    code.open("own.py", OLD)
    result = ask(code, *rewrite("own.py"))
    expect(lens(code, "Accept")).to_have_count(2)
    lens(code, re.compile("Reject$")).first.click()
    expect(lens(code, "Accept instead")).to_be_visible()
    change_proposal(code, "# mine")
    code.keyboard.press("Control+Enter")  # In a text that can be edited, this adds a line.
    code.keyboard.type("# too")
    expect(code.page.locator(".monaco-diff-editor")).to_contain_text("# too")
    button(code, "Accept the Edit").click()

    assert "The user changed your edit" in result().text and "+# mine" in result().text
    assert code.project.read("own.py").rstrip() == OLD.replace("n / 3", "n / 2") + "# mine\n# too"


def test_an_own_version_is_sent_by_the_chats_button_and_can_be_rejected_by_file(code):
    names = ["own-first.py", "own-second.py"]
    for name in names:
        code.project.write(name, OLD)
    first = [edit(name, "    return w + h", "    return w * h") for name in names]
    finish = code.ask([*first, edit(names[0], "    return n / 3", "    return n / 2")])
    lens(code, re.compile("Accept$")).first.click()
    expect(lens(code, "Reject instead")).to_be_visible()
    change_proposal(code, "# unwanted")
    button(code, "Reject This File's Changes").click()
    expect(code.page.locator(f'{REVIEW}[data-uri*="own-second.py"]')).to_be_visible()
    button(code, "Change the Proposal").click()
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
    code.command("Tenon: Cancel")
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
    expect(lens(code, "Accept")).to_have_count(2)
    code.keyboard.type(" and after")
    expect(proposed(code)).to_contain_text("# typed while it came and after")
    expect(proposed(code)).to_contain_text("w * h")

    code.command("Tenon: Accept the Edit")

    assert not result().is_error
    assert code.lines("typing.py") == (NEW + "# typed while it came and after").split("\n")
    assert code.disk("typing.py") == OLD.encode() and code.is_unsaved("typing.py")


def test_part_of_an_edit_is_accepted_with_the_mouse(code):
    code.open("part.py", OLD)
    result = ask(code, *rewrite("part.py"))
    expect(lens(code, "Accept")).to_have_count(2)
    lens(code, "Accept").first.click()
    expect(lens(code, "Reject instead")).to_be_visible()
    lens(code, re.compile(r"Reject$")).click()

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
    expect(lens(code, "Accept")).to_have_count(2)
    lens(code, "Accept").first.click()
    expect(lens(code, "Reject instead")).to_be_visible()
    if where == "palette":
        code.command("Tenon: Reject the Edit")
    else:
        code.chat.get_by_role("button", name="Reject", exact=True).click()

    assert result().is_error
    assert code.disk(name) == OLD.encode() and not code.is_unsaved(name)


def test_the_light_bulb_keeps_a_rejection(code):
    code.open("bulb.py", OLD)
    result = ask(code, *rewrite("bulb.py"))
    expect(lens(code, "Accept")).to_have_count(2)
    lens(code, re.compile(r"Reject$")).last.click()
    expect(lens(code, "Accept instead")).to_be_visible()
    code.page.locator(f".monaco-editor:not({REVIEW}) .view-line", has_text="w + h").click()
    code.keyboard.press("Control+.")
    expect(code.page.locator(".action-widget").get_by_text("Approve: Edit bulb.py")).to_be_visible()
    code.keyboard.press("Enter")

    assert "rejected and not applied" in result().text
    assert code.disk("bulb.py") == OLD.replace("w + h", "w * h").encode()


def test_a_touched_hunk_is_flagged_and_can_be_left_out(code):
    code.open("touched.py", OLD)
    result = ask(code, *rewrite("touched.py"))
    expect(lens(code, "Accept")).to_have_count(2)
    code.page.locator(f".monaco-editor:not({REVIEW}) .view-line", has_text="w + h").click()
    code.keyboard.press("End")
    code.keyboard.insert_text(" + 1\n")
    expect(code.page.locator(".codelens-decoration", has_text="You changed these lines")).to_have_count(1)

    code.command("Tenon: Reject the Change at the Cursor")
    expect(lens(code, "Accept instead")).to_be_visible()
    code.command("Tenon: Accept the Edit")

    assert not result().is_error
    lines = code.lines("touched.py")
    assert "    return w + h + 1" in lines and "    return n / 2" in lines


def test_hunks_of_a_misread_file_are_decided_with_keys(code):
    old = OLD.replace("w + h", "w + h  # déjà prêt, voilà")
    code.project.write("keys.py", old.encode("latin-1"))
    result = ask(code, *rewrite("keys.py"))
    expect(lens(code, "Accept")).to_have_count(2)
    expect(proposed(code)).to_contain_text("w * h")
    code.command("Tenon: Review the Waiting Edit")
    expect(code.page.locator(f"{REVIEW}.focused")).to_be_visible()
    code.keyboard.press("Control+Backspace")
    expect(lens(code, "Accept instead")).to_be_visible()
    code.keyboard.press("Control+Enter")

    assert not result().is_error
    assert code.disk("keys.py") == old.replace("n / 3", "n / 2").encode("latin-1")


def test_a_whole_edit_is_decided_with_keys_and_a_warning_is_shown_first(code):
    def press(key):
        expect(proposed(code)).to_contain_text("w * h")
        code.command("Tenon: Review the Waiting Edit")
        expect(code.page.locator(f"{REVIEW}.focused")).to_be_visible()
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
    expect(proposed(code)).to_contain_text("w * h")
    button(code, "Reject the Edit with a Reason").click()
    code.picker.locator("input").fill("Not there")
    code.keyboard.press("Enter")
    assert "Their reason: Not there" in result().text
    assert not (code.project.root / "新 file.py").exists()

    result = ask(code, call("delete_file", path="gone.txt"))
    expect(proposed(code)).to_contain_text("-- last words")
    button(code, "Accept the Edit").click()
    assert not result().is_error
    assert not (code.project.root / "gone.txt").exists()


def test_a_rename_is_reviewed_by_file(code):
    code.open("one.ts")
    result = ask(code, call("rename_symbol", path="one.ts", line=1, symbol="size", new_name="width"))
    expect(review_tabs(code)).to_contain_text(["one.ts (Tenon's edit 1/2)"])
    code.command("Tenon: Accept This File's Changes")
    expect(proposed(code)).to_contain_text("log(width)")
    code.page.locator(REVIEW).click()
    button(code, "Reject This File's Changes").click()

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
    expect(review_tabs(code)).to_have_count(1)
    code.command("Tenon: Restart Server")
    code.page.get_by_role("button", name="Stop Its Work and Restart").click()
    expect(review_tabs(code)).to_have_count(0)
    assert code.disk("stopped.py") == OLD.encode()


def test_with_split_editors_the_keyboard_returns_to_the_users_file(code):
    code.open("mine.py", OLD)
    code.command("View: New Editor Group to the Right")
    code.open("beside.py", "beside\n")
    code.page.locator('.monaco-editor[data-uri$="/mine.py"]').click()
    code.keyboard.press("Control+End")
    result = ask(code, edit("mine.py", "    return w + h", "    return w * h"))
    lens(code, "Accept").click()
    assert not result().is_error

    code.keyboard.type("# more")

    code.until(
        lambda: "# more" in code.lines("mine.py") + code.lines("beside.py") or code.is_unsaved("beside.py")
    )
    assert code.lines("mine.py")[-1] == "# more" and code.lines("beside.py") == ["beside", ""]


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
    expect(lens(code, "Accept")).to_have_count(2)
    shown = code.until(lambda: (rows := drawn(code)) and {"-", "+"} <= {row[0] for row in rows} and rows)
    runs = [list(run) for _, run in itertools.groupby(shown, lambda row: row[0] == " ")]
    blocks = [run for run in runs if run[0][0] != " "]
    verdicts = iter(choice)
    wanted = []
    for run in runs:
        dropped = {"A": "-", "R": "+"}[next(verdicts)] if run in blocks else None
        wanted += [row[1:] for row in run if row[0] != dropped]

    for number, verdict in enumerate(choice):
        expect(lens(code, "instead")).to_have_count(number)
        lens(code, re.compile({"A": "Accept$", "R": "Reject$"}[verdict])).first.click()
    result()

    assert len(blocks) == 2
    assert code.project.read(name) == "\n".join(wanted)
    if (case, choice) == ("reset", "AR"):
        assert code.project.read(name) == functions("load", "save")
