"""The user types without pause, over a slow link, while edits, renames and moves arrive."""

import base64
import itertools
import threading

import pytest
from playwright.sync_api import expect

from support import call, edit, wait_for
from tenon.workspace import disk

WINDOW = {
    "linked": True,
    "settings": {
        "tenon.autoApprove": ["read", "edit"],
        "files.watcherExclude": {"**/unwatched-*": True},
        "editor.suggestOnTriggerCharacters": False,  # An Enter would take TypeScript's suggestion.
    },
    "files": {
        "tsconfig.json": {},
        "lib.ts": "export const lib = 1;\n",
        "user.ts": 'import { lib } from "./lib";\n\nconsole.log(lib);\n',
    },
}
SENTENCE = "the quick brown fox jumps over the lazy dog\n"
ROWS = "".join(f"row {number} is old\n\n" for number in range(6))


class Turn:
    """Puts the keyboard at the end of `line` in the file. Its calls wait for `start`."""

    def __init__(self, code, name, line, first, *calls):
        self._code, self._go, self._over = code, threading.Event(), threading.Event()
        before = len(code.service.requests)
        *calls, last = [lambda _: wait_for(self._go.is_set) and first, *calls, call("list_files", path=".")]
        self._finish = code.ask(*calls, lambda _: self._over.set() or last)
        code.until(lambda: len(code.service.requests) > before)
        code.open(name)
        for key in ["Control+Home", *["ArrowDown"] * line, "End"]:
            code.keyboard.press(key)

    def start(self, delay=0.08):
        self._code.link.delay = delay
        self._go.set()

    def is_over(self):
        return self._over.is_set()

    def type_through(self):
        typed, keys = "", itertools.cycle(SENTENCE)
        while not self.is_over():
            typed += next(keys)
            # Any faster, and a busy machine's window falls ever further behind with its messages.
            self._code.keyboard.type(typed[-1], delay=120)
            if len(typed) == 5:
                self.start()
        return typed

    def results(self):
        self._code.link.delay = 0
        return [request.result for request in self._finish()[1:-1]]


@pytest.fixture(autouse=True)
def _fast_again(code):
    yield
    code.link.delay = 0


def saved(code, name):
    """The text of the file that has the keyboard."""
    expect(code.page.locator(".monaco-dialog-box")).to_have_count(0)
    expect(code.page.locator(f'.monaco-editor.focused[data-uri$="/{name}"]')).to_be_visible()
    code.keyboard.press("Control+s")
    code.until(lambda: not code.is_unsaved(name))
    return code.disk(name).decode()


def test_edits_above_and_below_the_typing_land(code):
    code.open("both.txt", f"{ROWS}\n\n{ROWS.replace('row', 'line')}")
    rows = [f"{kind} {number} is" for number in range(4) for kind in ("row", "line")]
    turn = Turn(code, "both.txt", 12, *[edit("both.txt", f"{row} old", f"{row}\nnew") for row in rows])

    typed = turn.type_through()

    assert [result.text for result in turn.results() if result.is_error] == []
    changed = ROWS.replace(" old", "\nnew", 4)
    assert saved(code, "both.txt") == f"{changed}{typed}\n\n{changed.replace('row', 'line')}"


def test_edits_land_in_their_place_while_lines_above_them_come_and_go(code):
    code.open("shifting.txt", f"top\n\n\n{ROWS}")
    rows = [f"row {number} is" for number in range(6)]
    turn = Turn(code, "shifting.txt", 0, *[edit("shifting.txt", f"{row} old", f"{row} new") for row in rows])

    keys = ["Enter", *"abcd", *["Backspace"] * 5]
    turn.start()
    while not turn.is_over():
        for key in keys:
            code.keyboard.press(key, delay=60)

    assert [result.text for result in turn.results() if result.is_error] == []
    assert saved(code, "shifting.txt") == "top\n\n\n" + ROWS.replace("old", "new")


CROSSINGS = {
    "line added": (["Enter"], "{}\n\n\n\nsize = 2 # old\n\nthe longest line is last\n"),
    "line deleted": (["Delete"], "{}\n\nsize = 2 # old\n\nthe longest line is last\n"),
    "own line grown": (
        [*["ArrowDown"] * 3, "Home", "x"],
        "{}\n\n\nxsize = 1 # old\n\nthe longest line is last\n",
    ),
    "own line cut": (
        [*["ArrowDown"] * 3, "Home", "Delete"],
        "{}\n\n\nize = 1 # old\n\nthe longest line is last\n",
    ),
}


@pytest.mark.parametrize("crossing", CROSSINGS)
def test_keys_that_cross_an_edit_on_the_link_never_leave_it_misplaced(code, crossing):
    name, (keys, wanted) = f"{crossing.replace(' ', '-')}.txt", CROSSINGS[crossing]
    code.open(name, "\n\n\nsize = 1 # old\n\nthe longest line is last\n")
    turn = Turn(code, name, 0, edit(name, "size = 1 # old", "size = 2 # old"))
    arrived, network = [], code.page.context.new_cdp_session(code.page)
    network.on(
        "Network.webSocketFrameReceived", lambda frame: arrived.append(frame["response"]["payloadData"])
    )
    network.send("Network.enable")
    typed = ""
    while not any(b"needsConfirmation" in base64.b64decode(one) for one in arrived):
        code.keyboard.type("a", delay=40)
        typed += "a"
        if len(typed) == 5:
            turn.start(delay=0.5)
    network.detach()

    # VS Code has just refused the first try. The second is made before the extension hears of these keys.
    code.page.wait_for_timeout(100)
    for key in keys:
        code.keyboard.press(key)
    code.until(turn.is_over)

    assert turn.results()[0].is_error == crossing.startswith("own")
    assert saved(code, name) == wanted.format(typed)


def test_keys_pressed_during_a_save_still_count_as_unsaved(code):
    code.open("saving.txt", f"\n\n{ROWS}")
    turn = Turn(code, "saving.txt", 0, edit("saving.txt", "row 3 is old", "row 3 is new"))
    code.link.delay = 0.3
    code.keyboard.type("saved")
    code.keyboard.press("Control+s")
    code.until(lambda: code.disk("saving.txt").startswith(b"saved"))
    code.keyboard.type(" and not")  # The window has not yet heard that the file is written.
    code.page.wait_for_timeout(1500)
    turn.start()
    code.until(turn.is_over)

    assert not turn.results()[0].is_error
    assert code.disk("saving.txt").decode() == f"saved\n\n{ROWS}"
    assert saved(code, "saving.txt") == f"saved and not\n\n{ROWS.replace('3 is old', '3 is new')}"


def test_a_rename_lands_under_the_typing(code):
    old = "export const size = 1;\n\n/*\n\n*/\n\nconsole.log(size);\n"
    code.open("sizes.ts", old)
    code.run(call("find_references", path="sizes.ts", line=1, symbol="size"))  # TypeScript starts meanwhile.
    turn = Turn(
        code, "sizes.ts", 3, call("rename_symbol", path="sizes.ts", line=1, symbol="size", new_name="width")
    )

    typed = turn.type_through()

    assert [result.text for result in turn.results() if result.is_error] == []
    assert saved(code, "sizes.ts") == old.replace("size", "width").replace("/*\n", f"/*\n{typed}")


@pytest.mark.parametrize("delay", [0, 0.08])
def test_the_file_being_typed_in_is_moved_with_every_key(code, delay):
    name = f"busy-{delay}.txt"
    code.open(name, "first\n\nlast\n")
    turn = Turn(code, name, 1, call("move_file", path=name, new_path=f"away-{name}"))
    new_editor = code.page.locator(f'.monaco-editor[data-uri$="/away-{name}"]')
    keys = itertools.cycle(SENTENCE)
    typed = ""
    turn.start(delay)
    while not (new_editor.count() or turn.is_over()):
        typed += next(keys)
        code.keyboard.type(typed[-1], delay=10)
    code.keyboard.type("and on", delay=10)
    code.until(turn.is_over)
    code.keyboard.type(" to the end")

    assert not turn.results()[0].is_error
    code.open(f"away-{name}")
    assert code.disk(f"away-{name}") == b"first\n\nlast\n" and not code.project.exists(name)
    assert saved(code, f"away-{name}") == f"first\n{typed}and on to the end\nlast\n"
    expect(code.page.locator(".tabs-container .tab")).to_have_count(1)


@pytest.mark.parametrize("moment", ["the file has moved", "the tab is about to switch"])
def test_a_click_back_into_a_moving_file_loses_no_key(code, moment):
    name = f"clicked-{len(moment)}.txt"
    code.open(name, "first\n\nlast\n")
    turn = Turn(code, name, 0, call("move_file", path=name, new_path=f"moved-{name}"))
    code.chat.locator("textarea").first.click()
    turn.start(delay=0.2)
    if moment == "the file has moved":
        wait_for(lambda: code.project.exists(f"moved-{name}"))
    else:
        code.page.locator(f'.tab[data-resource-name="moved-{name}"]').wait_for()
    code.page.locator(".editor-instance .view-line", has_text="last").click()
    code.keyboard.type(" and the quick brown fox jumps", delay=50)
    code.until(turn.is_over)
    code.keyboard.type(" on")

    assert not turn.results()[0].is_error
    code.open(f"moved-{name}")
    assert saved(code, f"moved-{name}") == "first\n\nlast and the quick brown fox jumps on\n"
    assert not code.project.exists(name)


def test_keys_follow_a_click_that_came_just_before_the_tab_switched(code):
    code.open("crossed.txt", "first\n\n\tlast $1\n")
    turn = Turn(code, "crossed.txt", 0, call("move_file", path="crossed.txt", new_path="moved-crossed.txt"))
    turn.start(delay=0.7)
    code.page.locator('.tab[data-resource-name="moved-crossed.txt"]').wait_for()
    code.page.locator(".editor-instance .view-line", has_text="last").click()
    # The new tab has the old cursor, and these keys cross the extension's correction on the link.
    code.page.locator('.monaco-editor.focused[data-uri$="/moved-crossed.txt"]').wait_for()
    code.keyboard.type(" and the quick brown fox jumps", delay=60)
    code.until(turn.is_over)
    code.keyboard.type(" on")

    assert not turn.results()[0].is_error
    assert saved(code, "moved-crossed.txt") == "first\n\n\tlast $1 and the quick brown fox jumps on\n"


def test_saving_all_the_while_leaves_no_second_file_after_a_move(code):
    code.open("eager.txt", "")
    turn = Turn(code, "eager.txt", 0, call("move_file", path="eager.txt", new_path="elsewhere.txt"))
    typed = ""
    while not code.page.locator('.monaco-editor[data-uri$="/elsewhere.txt"]').count():
        code.keyboard.type("a")
        code.keyboard.press("Control+s", delay=20)
        typed += "a"
        if len(typed) == 5:
            turn.start()
        assert not turn.is_over() or code.project.exists("elsewhere.txt")
    code.until(turn.is_over)

    assert not turn.results()[0].is_error and not code.project.exists("eager.txt")
    code.open("elsewhere.txt")
    assert saved(code, "elsewhere.txt") == typed


@pytest.mark.parametrize(("kind", "delay"), [("watched", 0.1), ("unwatched", 0)])
def test_a_file_that_moves_back_to_a_former_name_keeps_its_unsaved_text(code, kind, delay):
    """VS Code still has a document of the former name, with older text. A watcher reloads it in mid-move."""
    first = f"{kind}-first.txt"
    former = f"{kind}-former.txt"
    present = f"{kind}-present.txt"
    code.open(first, "first\n\nlast\n")
    typed = threading.Event()
    away = [call("move_file", path=first, new_path=former), call("move_file", path=former, new_path=present)]
    back = call("move_file", path=present, new_path=former)
    turn = Turn(code, first, 1, *away, lambda _: wait_for(typed.is_set) and back)
    turn.start(delay=0)
    expect(code.page.locator(".tabs-container .tab")).to_have_text([present])
    code.keyboard.type("saved")
    saved(code, present)
    code.keyboard.type(" and unsaved")
    code.link.delay = delay
    typed.set()
    code.until(turn.is_over)
    code.keyboard.type(" too")

    assert [result.text for result in turn.results() if result.is_error] == []
    assert saved(code, former) == "first\nsaved and unsaved too\nlast\n"
    assert not code.project.exists(present)


def test_keys_typed_after_a_return_to_the_old_tab_follow_too(code):
    code.open("left.txt", "first\n\nlast\n")
    turn = Turn(code, "left.txt", 1, call("move_file", path="left.txt", new_path="entered.txt"))
    code.keyboard.type("before")
    turn.start(delay=0.3)
    code.page.locator('.monaco-editor.focused[data-uri$="/entered.txt"]').wait_for()
    with code.link.held():
        code.keyboard.type(" new")
        code.page.locator('.tab[data-resource-name="left.txt"]').click()
        code.page.locator(".editor-instance .view-line", has_text="last").click()
        code.keyboard.type(" old")
        code.link.delay = 0
    code.until(turn.is_over)
    code.keyboard.type(" on")

    assert not turn.results()[0].is_error
    assert saved(code, "entered.txt") == "first\nbefore new\nlast old on\n"
    assert not code.project.exists("left.txt")


def test_a_move_lets_a_running_save_finish(code):
    code.open("writing.txt", "")
    turn = Turn(code, "writing.txt", 0, call("move_file", path="writing.txt", new_path="written.txt"))
    failure = code.toasts.filter(has_text="Failed to save")
    code.keyboard.type("saved")
    code.link.delay = 0.2
    code.keyboard.press("Control+s")
    code.until(lambda: code.disk("writing.txt") == b"saved")
    turn.start(delay=0.2)  # The window has yet to look at the file that it has written.
    code.until(lambda: failure.count() or not code.is_unsaved("writing.txt"))

    assert not failure.count()
    assert not turn.results()[0].is_error
    assert code.disk("written.txt") == b"saved" and not code.project.exists("writing.txt")


@pytest.mark.parametrize("before", ["", "unsaved "])
def test_a_move_in_a_pause_leaves_the_keyboard_in_the_file(code, before):
    name = f"paused{len(before)}.txt"
    code.open(name, "")
    turn = Turn(code, name, 0, call("move_file", path=name, new_path=f"moved-{name}"))
    code.keyboard.type(before)
    turn.start()
    code.until(turn.is_over)

    code.keyboard.type("and on")

    assert not turn.results()[0].is_error
    assert code.disk(f"moved-{name}") == b"" and not code.project.exists(name)
    assert saved(code, f"moved-{name}") == f"{before}and on"


def test_a_move_takes_along_keys_that_are_still_on_the_link(code):
    code.open("resumed.txt", "")
    turn = Turn(code, "resumed.txt", 0, call("move_file", path="resumed.txt", new_path="moved-resumed.txt"))
    code.link.delay = 0.5
    code.keyboard.type("unsaved")
    turn.start(delay=0.5)
    code.until(turn.is_over)

    assert not turn.results()[0].is_error
    assert saved(code, "moved-resumed.txt") == "unsaved" and not code.project.exists("resumed.txt")


def test_a_move_leaves_the_keyboard_in_the_chat(code):
    code.open("aside.txt", "text\n")

    code.run(call("move_file", path="aside.txt", new_path="moved-aside.txt"))
    code.keyboard.type("next")

    expect(code.chat.locator("textarea").first).to_have_value("next")
    code.chat.locator("textarea").first.fill("")


def test_moving_typescript_never_offers_to_update_imports(code):
    move = call("move_file", path="lib.ts", new_path="library.ts")
    code.open("lib.ts")
    code.run(call("find_references", path="lib.ts", line=1, symbol="lib"))  # The project is loaded by then.
    code.open("lib.ts")
    code.keyboard.type("  ")

    moved = code.run(move, call("find_references", path="library.ts", line=1, symbol="lib"))[1].result

    assert not moved.is_error
    code.open("library.ts")
    assert saved(code, "library.ts") == "  " + WINDOW["files"]["lib.ts"]
    expect(code.page.locator(".monaco-dialog-box")).to_have_count(0)
    assert code.disk("user.ts") == WINDOW["files"]["user.ts"].encode()


def test_an_edit_of_a_file_behind_the_typing_overwrites_no_other_writer(code, monkeypatch):
    monkeypatch.setenv("TENON_HOME", str(code.project.home))  # The locks are there.
    code.open("behind.txt", f"{ROWS}end\n")
    code.open("front.txt", "")
    path, rows = code.project.root / "behind.txt", [f"row {number} is" for number in range(6)]
    turn = Turn(code, "front.txt", 0, *[edit("behind.txt", f"{row} old", f"{row} new") for row in rows])
    turn.start()
    pauses, added = itertools.cycle([900, 300, 1500]), ""
    while not turn.is_over():
        code.page.wait_for_timeout(next(pauses))
        old = path.read_bytes()
        added += "more\n" * disk.replace_file(path, old, old + b"more\n")  # as another Tenon does

    assert [result.text for result in turn.results() if result.is_error] == []
    assert path.read_text() == f"{ROWS.replace('old', 'new')}end\n{added}"
