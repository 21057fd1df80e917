"""Undo and redo against a simple model of who wrote what.

Each file is a column of slots with fixed lines between them. A slot holds a word that names its writer.
UNDO_EXAMPLES sets how many sessions run. Each commit draws other sessions, unless UNDO_SEED is set.
"""

import asyncio
import itertools
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from support import Driver, FakeEditor, block
from tenon.core.messages import Text, ToolCall
from tenon.models.model import ModelReply, TokenLimits
from tenon.workspace.checkpoints import attribution

FILES, SLOTS = ("open.txt", "closed.txt", "ignored.txt"), 3
PLACES = [(name, slot) for name in FILES for slot in range(SLOTS)]
places = st.sampled_from(PLACES)
GIT = "git -c user.name=Test -c user.email=test@example.com"
GIT_COMMANDS = ("stash", "stash --all", "checkout -f other", "commit -am Work", "clean -fdx", "reset --hard")


class Folder(RuleBasedStateMachine):
    name = "scripted"

    def __init__(self):
        super().__init__()
        self.folder, self.loop = tempfile.TemporaryDirectory(), asyncio.Runner()
        self.root, self.numbers = Path(self.folder.name).resolve(), itertools.count()
        self.words = {place: self.word("start") for place in PLACES}
        self.turns = []  # those that stand, each as {place: (before, after)}
        self.undos = []  # each as (the turn, what was taken back of it, whether that was all)
        self.saved = set(self.words.values())  # every word that may be on the disk
        for name in FILES:
            (self.root / name).write_text(self.text(name), newline="")
        (self.root / ".gitignore").write_text("ignored.txt\n", newline="")
        set_up = [
            "init -b other",
            "add .",
            "commit -m First",
            "checkout -b main",
            "commit --allow-empty -m Next",
        ]
        for command in set_up:
            self.git(command)
        self.editor = FakeEditor(self.root)
        self.editor.open("open.txt")
        self.calls, self.task_id = [], None
        self.restart_tenon()

    def git(self, command):
        return subprocess.check_output(f"{GIT} {command}".split(), cwd=self.root, stderr=subprocess.DEVNULL)

    def word(self, writer):
        return f"{writer}{next(self.numbers)}x"

    def text(self, name):
        return "".join(f"fixed {slot}\n{self.words[name, slot]}\n" for slot in range(SLOTS)) + "end\n"

    async def get(self, *_):
        return self

    async def limits(self):
        return TokenLimits()

    async def reply(self, _request, _emit):
        calls, self.calls = self.calls, []
        return ModelReply(tuple(calls) or (Text("Done."),))

    @rule()
    def restart_tenon(self):
        if hasattr(self, "driver"):
            self.loop.run(self.driver.agent.close())
        self.driver = Driver(self.root, editor=self.editor, yes=True)
        self.driver.agent.project.models.get = self.get

    @rule(chosen=st.lists(places, min_size=1, max_size=3, unique=True), by_command=st.booleans())
    def agent_works(self, chosen, by_command):
        by_command = by_command and not self.editor.buffer(self.root / "open.txt").unsaved  # or it would ask
        turn = {place: (self.words[place], self.word("agent")) for place in chosen}
        for (name, slot), (old, new) in sorted(turn.items()):
            if by_command and name != "open.txt":
                command = f"sed s/{old}/{new}/ {name} > draft && mv draft {name}"
                self.calls.append(ToolCall(new, "execute_command", {"command": command}))
            else:
                self.calls.append(ToolCall(new, "replace_in_file", {"path": name, "diff": block(old, new)}))
            self.words[name, slot] = new
        self.loop.run(self.driver.run(task_id=self.task_id))
        self.task_id = self.driver.task_id
        self.turns.append((next(self.numbers), turn, dict(turn)))

    @precondition(lambda self: not self.editor.buffer(self.root / "open.txt").unsaved)
    @rule(command=st.sampled_from(GIT_COMMANDS))
    def another_task_runs_git_and_is_undone(self, command):
        questions = ("status --short --branch", "rev-parse HEAD", "stash list")
        before = [self.git(question) for question in questions]
        self.calls = [ToolCall("git", "execute_command", {"command": f"{GIT} {command}"})]
        self.loop.run(self.driver.run())
        report = self.loop.run(self.driver.agent.undo(self.driver.task_id))
        assert report.complete and [self.git(question) for question in questions] == before, report.message

    @precondition(lambda self: not self.editor.buffer(self.root / "open.txt").unsaved)
    @rule(chosen=st.lists(st.sampled_from(PLACES[SLOTS:]), min_size=2, max_size=2, unique=True))
    def user_saves_while_another_task_runs_its_tests_and_that_is_undone(self, chosen):
        """The script stands for an editor without Tenon, whose save nobody reports."""
        edited, saved = chosen
        typed = self.word("user")
        script = f"import pathlib; p = pathlib.Path('{saved[0]}'); "
        script += f"p.write_text(p.read_text().replace('{self.words[saved]}', '{typed}'))"
        diff = block(self.words[edited], self.word("agent"))
        self.calls = [
            ToolCall("edit", "replace_in_file", {"path": edited[0], "diff": diff}),
            ToolCall("tests", "execute_command", {"command": f'{sys.executable} -S -c "{script}"'}),
        ]
        with mock.patch.object(attribution, "MOMENT", 0):
            self.loop.run(self.driver.run())
        self.words[saved] = typed
        report = self.loop.run(self.driver.agent.undo(self.driver.task_id))
        assert (report.files, report.doubtful, report.complete) == ((edited[0],), (saved[0],), False)

    @rule(place=places)
    def user_types(self, place):
        self.set_word(place, self.word("user"))

    @precondition(lambda self: self.turns)
    @rule()
    def user_settles_the_conflicts(self):
        for place, (_, after) in self.turns[-1][2].items():
            self.set_word(place, after)

    @rule()
    def user_saves(self):
        self.editor.save("open.txt")
        # Taking a saved edit off the disk puts there the word that it replaced.
        self.saved |= {
            *self.words.values(),
            *(before for _, turn, _ in self.turns for before, _ in turn.values()),
        }

    def set_word(self, place, word):
        self.words[place] = word
        if place[0] == "open.txt":
            self.editor.type("open.txt", self.text("open.txt"))
        else:
            (self.root / place[0]).write_text(self.text(place[0]), newline="")

    @precondition(lambda self: self.turns)
    @rule(skip=st.booleans())
    def undo(self, skip):
        report = self.loop.run(self.driver.agent.undo(self.task_id, skip=skip))
        number, whole, standing = self.turns[-1]
        taken = {place: pair for place, pair in standing.items() if self.words[place] == pair[1]}
        left = {place: pair for place, pair in standing.items() if self.words[place] not in pair}
        self.words |= {place: before for place, (before, _) in taken.items()}
        assert report.complete == (skip or (not left and bool(report.files))), report.message
        if report.files or report.complete:
            earlier = self.turns[-1]
            if self.undos and self.undos[-1][0][0] == number and not self.undos[-1][2]:
                earlier, begun, _ = self.undos.pop()
                taken = begun | taken
            self.undos.append((earlier, taken, report.complete))
            self.turns[-1:] = [] if report.complete else [(number, whole, left)]

    @precondition(lambda self: self.undos)
    @rule(skip=st.booleans())
    def redo(self, skip):
        report = self.loop.run(self.driver.agent.redo(self.task_id, skip=skip))
        turn, taken, _ = self.undos[-1]
        left = {} if skip else {place: pair for place, pair in taken.items() if self.words[place] not in pair}
        self.words |= {
            place: after for place, (before, after) in taken.items() if self.words[place] == before
        }
        assert report.complete == (not left), report.message
        if report.files or not left:
            self.undos[-1:] = [((None,), left, True)] if left else []
            if turn[0] is not None:
                self.turns = sorted([turn, *(one for one in self.turns if one[0] != turn[0])])

    @invariant()
    def every_slot_holds_what_the_model_says(self):
        assert self.editor.text("open.txt") == self.text("open.txt")
        for name in FILES[1:]:
            assert (self.root / name).read_text() == self.text(name)

    @invariant()
    def nothing_that_the_user_typed_was_saved_unasked(self):
        assert {word for word in (self.root / "open.txt").read_text().split() if "user" in word} <= self.saved

    def teardown(self):
        self.loop.run(self.driver.agent.close())
        self.loop.close()
        self.folder.cleanup()


def current_commit():
    """Return the checkout's commit, or a fixed word for sources that have no repository."""
    command = ["git", "rev-parse", "HEAD"]
    found = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, text=True)
    return found.stdout[:12] if found.returncode == 0 else "none"


def test_undo_and_redo_take_back_the_agents_words_and_never_the_users():
    examples = int(os.environ.get("UNDO_EXAMPLES", "15"))
    limits = settings(max_examples=examples, stateful_step_count=25, suppress_health_check=list(HealthCheck))
    chosen_seed = os.environ.get("UNDO_SEED") or current_commit()
    print(f"To draw these sessions again, set UNDO_SEED={chosen_seed}")  # pytest shows this on a failure.
    run_state_machine_as_test(seed(chosen_seed)(Folder), settings=limits)
