"""The real agent and `PlainEditor` against a user who acts at every moment.

Every word is unique: `w` words are there from the start, `u` words are typed, `a` words are the agent's.
TYPING_EXAMPLES sets how many sessions run in each position encoding.
"""

import asyncio
import itertools
import os
import random
import re
from collections import Counter
from types import SimpleNamespace

import pytest
from lsprotocol import types

from support import Driver, block
from support.text_editor import apply_edits, splice
from tenon.core.events import TextDelta
from tenon.core.messages import Text, ToolCall
from tenon.lsp.plain.editor import PlainEditor
from tenon.lsp.quirks import Quirks
from tenon.models.model import ModelReply, TokenLimits
from tenon.workspace.checkpoints.changes import FileContent, FileVersion
from tenon.workspace.checkpoints.store import CheckpointStore
from tenon.workspace.files import Files

EXAMPLES = int(os.environ.get("TYPING_EXAMPLES", "10"))


def words(text, kinds="wua"):
    return Counter(re.findall(rf"[{kinds}]\d+;", text))


class MemoryStore(CheckpointStore):
    """Git would take most of the time."""

    async def put(self, content):
        return content and FileVersion(content.data.hex(), content.mode)

    async def get(self, version):
        return version and FileContent(bytes.fromhex(version.blob), version.mode)

    async def require(self, _changes):
        pass


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    monkeypatch.setattr("tenon.workspace.workspace.CheckpointStore", MemoryStore)
    return tmp_path.resolve()


class Desktop:
    """The editor's end of the connection. It tells of changes late, and drops a stale edit."""

    name = "Plain"
    quirks = Quirks()
    process_id = None
    relay_id = 0

    def __init__(self, path, text, encoding, *, misreports=True, coalesces=False):
        self.path, self.encoding, self.misreports, self.coalesces = path, encoding, misreports, coalesces
        self.text, self.version, self.history, self.untold = text, 1, [], []
        self.before_edit = self.after_edit = lambda: None
        self.edits, self.shown = [], []
        self.server = PlainEditor(self)
        self.saved = text
        path.write_bytes(text.encode())
        self.server.opened(types.TextDocumentItem(path.as_uri(), "text", self.version, text))

    def folder_names(self):
        return {}

    def can(self, _capability):
        return True

    def spawn(self, work):
        return asyncio.create_task(work)

    def show(self, text, _level):
        self.shown.append(text)

    async def request(self, _method, params, _seconds):
        (edit,) = params.edit.document_changes
        self.before_edit()
        fresh = edit.text_document.version == self.version
        if fresh:
            text, changes = apply_edits(self.text, edit.edits, self.encoding)
            self.edits.append((self.text, text))
            self._become(text, changes)
            self.after_edit()
        asyncio.get_running_loop().call_soon(self.tell)
        return SimpleNamespace(applied=fresh or self.misreports)

    def type(self, start, end, new):
        text, change = splice(self.text, start, end, new, self.encoding)
        self._become(text, [change])

    def undo(self):
        # An edit and its undo, told as one change, would leave no trace for any server.
        self.tell()
        if self.history:
            self.type(0, len(self.text), self.history.pop())
            self.history.pop()

    def save(self):
        self.tell()
        self.saved = self.text
        self.path.write_bytes(self.text.encode())
        self.server.saved(self.path.as_uri())

    def tell(self):
        untold, self.untold = self.untold, []
        if untold and self.coalesces:
            untold = [(self.version, [types.TextDocumentContentChangeWholeDocument(text=self.text)])]
        for version, changes in untold:
            target = types.VersionedTextDocumentIdentifier(uri=self.path.as_uri(), version=version)
            self.server.changed(types.DidChangeTextDocumentParams(target, changes))

    def _become(self, text, changes):
        self.history.append(self.text)
        self.text, self.version = text, self.version + 1
        self.untold.append((self.version, changes))


class Session:
    """Plays the user and the model from one seed."""

    def __init__(self, root, encoding, seed):
        self.random, self.numbers = random.Random(f"{encoding} {seed}"), itertools.count()
        pick = self.random.choice
        self.end = pick(["\n", "\n", "\r\n"])
        lines = [f"{self.word('w')} é😀中 {self.word('w')}" for _ in range(pick([3, 6, 12]))]
        self.desktop = Desktop(
            root / "f.txt",
            self.end.join(lines) + pick([self.end, self.end, ""]),
            encoding,
            misreports=pick([True, False]),
            coalesces=pick([True, False]),
        )
        self.desktop.before_edit = self.desktop.after_edit = self.act
        self.driver = Driver(root, editor=self.desktop.server, answers=[self.answer] * 100)
        self.driver.agent.project.models.get = self.model
        self.name = "player"
        self.asked, self.failed, self.replies_left = [], {}, 0

    def word(self, kind):
        return f"{kind}{next(self.numbers)};"

    def act(self):
        desktop, pick = self.desktop, self.random.choice
        for _ in range(pick([0, 0, 0, 1, 1, 2])):
            action = pick(["word", "word", "line", "line", "erase", "save", "undo", "tell"])
            if action in ("word", "line"):
                ends = r";" if action == "word" else r";(?=\r|\n|$)"
                at = pick([found.end() for found in re.finditer(ends, desktop.text)] or [0])
                desktop.type(at, at, (" " if action == "word" else self.end) + "🙂" + self.word("u"))
            elif action != "erase":
                getattr(desktop, action)()
            elif own := list(re.finditer(r"u\d+;", desktop.text)):
                desktop.type(*pick(own).span(), self.word("u"))

    def answer(self, _approval):
        self.act()
        return self.random.choice(["approve"] * 7 + ["reject"])

    async def model(self, *_):
        return self

    async def limits(self):
        return TokenLimits()

    async def reply(self, request, emit):
        for part in (part for message in request.messages for part in message.blocks):
            if part.type == "result":
                self.failed[part.call_id] = part.is_error
        sight = self.driver.agent.runner.task(self.driver.task_id).seen.get(self.desktop.path)
        self.act()
        self.replies_left -= 1
        if self.replies_left < 0:
            emit(TextDelta("Done."))
            return ModelReply((Text("Done."),))
        if not (sight and sight.whole) or self.random.random() < 0.1:
            return ModelReply((ToolCall(self.word("r"), "read_file", {"path": "f.txt"}),))
        lines = sight.text.splitlines()
        return ModelReply(tuple(self.edit(lines) for _ in range(self.random.choice([1, 1, 2]))))

    def edit(self, lines):
        """The call's id is the word that it adds."""
        word, pick = self.word("a"), self.random.choice
        at = self.random.randrange(len(lines))
        old = lines[at]
        swapped, done = re.subn(r"w\d+;", word, old, count=1)
        new = pick([swapped if done else f"{old} {word}", f"{old}\n😀 {word}", f"😀 {word}\n{old}"])
        first = not self.asked or self.asked[-1] in self.failed
        self.asked.append(word)
        if first and self.random.random() < 0.4:
            content = "\n".join([*lines[:at], new, *lines[at + 1 :], ""])
            return ToolCall(word, "write_to_file", {"path": "f.txt", "content": content})
        return ToolCall(word, "replace_in_file", {"path": "f.txt", "diff": block(old, new)})

    async def play(self):
        desktop, driver = self.desktop, self.driver
        for _ in range(2):
            self.replies_left, self.asked = 4, []
            await driver.start(task_id=driver.task_id)
            await driver.agent.wait(driver.task_id)
            assert driver.of("turn_ended")[-1].outcome == "done"
            added = sum((words(new, "a") - words(old, "a") for old, new in desktop.edits), Counter())
            for word in self.asked:
                assert added[word] == (not self.failed[word]), f"{word} was applied twice or misreported"
            self.check()
            self.act()
            if self.random.random() < 0.6:
                await self.undo([word for word in self.asked if added[word]])

    async def undo(self, added):
        desktop = self.desktop
        desktop.tell()
        desktop.history.clear()  # so that the user cannot bring the agent's words back meanwhile
        undone = await self.driver.agent.undo(self.driver.task_id)
        left = desktop.edits[-1][1] if desktop.edits else desktop.text
        if undone.complete:
            assert not set(added) & set(words(left)), "undo left an edit and did not say so"
        # An edit that was saved and then undone in the editor is taken back on the disk.
        on_disk = desktop.path.read_bytes().decode()
        assert words(on_disk, "u") == words(desktop.saved, "u"), "saved typing was lost"
        desktop.saved = on_disk
        self.check()

    def check(self):
        desktop = self.desktop
        for old, new in desktop.edits:
            assert words(old, "u") == words(new, "u"), "typing was lost, or erased text came back"
            assert max(words(new).values()) == 1, "text was doubled"
        desktop.edits.clear()
        desktop.tell()
        assert desktop.server.buffer(desktop.path).text == desktop.text
        assert desktop.path.read_bytes().decode() == desktop.saved, "the file was written under its buffer"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
@pytest.mark.parametrize("seed", range(EXAMPLES))
async def test_nothing_typed_is_lost_and_every_edit_is_reported_truly(root, encoding, seed):
    await Session(root, encoding, seed).play()


async def test_an_edit_told_together_with_typing_in_its_line_counts_as_applied(root):
    desktop = Desktop(root / "f.txt", "a = 1\n", "utf-16", coalesces=True)
    desktop.after_edit = lambda: desktop.type(5, 5, "  # mine")
    assert await desktop.server.apply(desktop.server.buffer(desktop.path), "a = 2\n")
    assert desktop.text == "a = 2  # mine\n"


async def test_the_user_is_told_to_reload_once_for_each_state_of_the_buffer(root):
    desktop = Desktop(root / "f.txt", "old\n", "utf-16")
    for text in ("new\n", "newer\n"):
        await desktop.server.reload([desktop.path])
        await desktop.server.reload([desktop.path])
        desktop.type(0, len(desktop.text), text)
        desktop.tell()
    assert len(desktop.shown) == 2


async def edit_after(root, user, *, typed=""):
    """The model reads the file and edits its first line; `user` acts while the approval waits."""
    session = Session(root, "utf-16", 0)
    desktop = session.desktop
    desktop.before_edit = desktop.after_edit = lambda: None
    desktop.type(0, len(desktop.text), "a\nb\nc\n")
    desktop.save()
    if typed:
        desktop.type(6, 6, typed)
        desktop.tell()
    calls = [("read_file", {}), ("write_to_file", {"content": f"A\nb\nc\n{typed}"})]
    heard = []

    async def reply(request, emit):
        heard[:] = [part.text for part in request.messages[-1].blocks]
        if not calls:
            emit(TextDelta("Done."))
            return ModelReply((Text("Done."),))
        name, arguments = calls.pop(0)
        return ModelReply((ToolCall(name, name, {"path": "f.txt", **arguments}),))

    session.reply = reply
    session.driver.answers = [lambda _: (user(desktop), "approve")[1]]
    await session.driver.run()
    return desktop, "\n".join(heard)


async def test_a_buffer_closed_unsaved_during_the_approval_leaves_the_edit_to_the_disk(root):
    desktop, heard = await edit_after(root, lambda one: one.server.closed(one.path.as_uri()), typed="draft\n")
    assert desktop.path.read_bytes() == b"A\nb\nc\n" and "-draft" in heard


async def test_a_file_deleted_during_the_approval_stays_deleted(root):
    desktop, heard = await edit_after(root, lambda one: one.path.unlink())
    assert not desktop.path.exists() and "deleted" in heard


@pytest.mark.parametrize("reloaded", [False, True])
async def test_a_file_formatted_during_the_approval_keeps_both_changes(root, reloaded):
    def formatter(desktop):
        desktop.path.write_bytes(b"a\nb\nC\n")
        if reloaded:
            desktop.type(4, 5, "C")
            desktop.tell()

    desktop, heard = await edit_after(root, formatter)
    assert (desktop.text if reloaded else desktop.path.read_text()) == "A\nb\nC\n"
    assert "+C" in heard and bool(desktop.shown) != reloaded


async def test_an_edit_outlasts_typing_that_crosses_it_again_and_again(root, monkeypatch):
    monkeypatch.setattr("tenon.lsp.buffers.buffers._PAUSE", 0.001)
    keys = iter("x" * 30)

    def keep_typing(desktop):
        desktop.before_edit = lambda: (key := next(keys, "")) and desktop.type(4, 4, key)

    desktop, heard = await edit_after(root, keep_typing)
    assert desktop.text == f"A\nb\n{'x' * 30}c\n" and "Edited" in heard


async def test_a_reloaded_buffer_does_not_hide_a_newer_file(root):
    desktop = Desktop(root / "f.txt", "main\n", "utf-16")
    await desktop.server.sync()
    desktop.path.write_bytes(b"branch one\n")
    desktop.type(0, 4, "branch one")
    desktop.tell()
    await desktop.server.wait_until(lambda: not desktop.server.buffer(desktop.path).unsaved)
    desktop.path.write_bytes(b"branch two\n")
    assert await Files(root, desktop.server).text(desktop.path) == "branch two\n"


async def test_a_path_finds_its_buffer_under_any_spelling_of_the_same_file(root):
    desktop = Desktop(root / "Caf\xe9.txt", "text\n", "utf-16")
    same, other = root / "cafe\u0301.TXT", root / "CAF\xc9.txt"
    if not same.exists():  # Here the file system tells them apart, so a hard link stands in.
        same.hardlink_to(desktop.path)
    if not other.exists():  # Windows tells accent forms apart, but not letter case.
        other.write_bytes(b"another file\n")
        assert desktop.server.buffer(other) is None
    assert desktop.server.buffer(same).path == desktop.path
