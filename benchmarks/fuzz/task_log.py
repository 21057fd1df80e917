"""A damaged log: `show`, `diff`, `undo` and `redo` work or give a `TenonError`, and spare other files."""

import asyncio
import contextlib
import io
import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Any

from tenon.agent.agent import Agent
from tenon.config.directories import project_dir
from tenon.core.errors import TenonError
from tenon_cli.views.plain import PlainView
from tenon_cli.views.screen import ScreenView

FIXTURES = Path(__file__).parents[2] / "tests/fixtures"
ROOT = Path.cwd().resolve() / "deep/down/project"
os.environ["TENON_HOME"] = str(Path.cwd() / "home")

BLOBS = ["5626abf0f72e58d7a153368ba57db4c673c0e171", "f719efd430d52bcfc8566a43b2eb655688d38871", "0" * 40]
TREE = "290bfb60e4a4f070e6f9d385c684dfe4e86ecfb6"
# Any of these may become a path, so none leads out of the scratch folder.
TEXTS = ["", ".", "a.txt", "a.txt/b", "new/b", "sub", "a\0", "\ud800", "\udc80", "a\nb", "n" * 300, "--help"]
TEXTS += ["old_2", "\x1b[2J", "中", TREE, *BLOBS]
NUMBERS = [
    0,
    1,
    2,
    -1,
    -5,
    10**30,
    10**400,
    0.5,
    1e308,
    float("nan"),
    float("inf"),
    0o120000,
    0o40000,
    0o100755,
]
OTHERS = [None, True, False, [], {}, [[]], [0, 1], {"type": "text"}]
TALLY = {"input": 1, "cached": 0, "output": 1, "cost": 0.1}
OTHER_RECORDS = [
    {"type": "usage", "turn": TALLY, "task": TALLY, "context": 1, "window": 9, "text": "a"},
    {"type": "question_asked", "id": "q", "question": "a", "options": ["b"]},
    {"type": "question_settled", "id": "q", "answer": "b"},
    {"type": "approval_settled", "id": "q", "decision": "withdrawn"},
    {"type": "retrying", "reason": "a", "seconds": 1, "attempt": 1},
    {"type": "downloading", "name": "a", "done": 1, "total": 2},
    {"type": "call_streaming", "tool": "a", "characters": 1},
    {"type": "background", "id": 1, "command": "a", "running": True},
    {"type": "window", "model": "a", "tokens": 9},
    {"type": "allowed", "rules": ["a"]},
    {"type": "todos", "text": "- [ ] a"},
    {"type": "notice", "text": "a"},
    {"type": "user_said", "text": "a"},
]
LINES = (FIXTURES / "task-v1.jsonl").read_text().replace('"/project"', json.dumps(str(ROOT))).splitlines()
KNOWN = {json.dumps(json.loads(line)) for line in LINES}


def check(random: Random) -> str:
    folder = project_dir(ROOT)
    for used in (ROOT, folder):
        shutil.rmtree(used, ignore_errors=True)
    shutil.copytree(FIXTURES / "checkpoints-v1", folder / "checkpoints")
    (folder / "tasks").mkdir()
    (ROOT / "sub").mkdir(parents=True)
    (ROOT / "a.txt").write_text("two\n")
    (ROOT / "mine.txt").write_text("mine\n")
    data = damaged(random)
    (folder / "tasks/0a1b2c3d.jsonl").write_bytes(data)
    try:
        outcome = asyncio.run(use(random))
    except Exception as error:
        new = [line for line in data.splitlines() if line.decode(errors="replace") not in KNOWN]
        error.add_note(f"{len(data.splitlines())} lines, new: {new!r:.700}")
        raise
    assert (ROOT / "mine.txt").read_text() == "mine\n"
    return outcome


def damaged(random: Random) -> bytes:
    records = [json.loads(line) for line in LINES]
    if random.random() < 0.6:  # as after a crash
        del records[random.choice([15, 16, 21, 21, random.randint(1, len(records))]) :]
    for _ in range(random.randint(1, 3)):
        at, kind = random.randrange(len(records)), random.random()
        if kind < 0.15 and at:
            del records[at]
        elif kind < 0.3:
            added = json.loads(json.dumps(random.choice(records + OTHER_RECORDS)))
            records.insert(at + 1, added)
            alter(random, added)
        else:
            acted_on = [one for one in records if one.keys() & {"change", "changes", "watch"}]
            alter(random, random.choice(acted_on[-3:] if acted_on and kind < 0.7 else records))
    data = bytearray("".join(json.dumps(record) + "\n" for record in records).encode())
    if random.random() < 0.05:
        data[random.randrange(len(data))] = random.choice(b'\0\n\xff"[{9')
    return bytes(data)


def alter(random: Random, record: dict[str, Any]) -> None:
    """Mostly keeps the value's type, so that the record passes for valid."""
    holder, key = random.choice(list(places(record)))
    fitting = {str: TEXTS, int: NUMBERS, float: NUMBERS, bool: [True, False]}.get(type(holder[key]), OTHERS)
    holder[key] = json.loads(json.dumps(random.choice(fitting if random.random() < 0.9 else OTHERS)))


def places(value: Any) -> Iterator[tuple[Any, str | int]]:
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            if key != "type":
                yield value, key
            yield from places(value[key])


async def use(random: Random) -> str:
    agent = Agent.open(ROOT)
    try:
        agent.tasks()
        try:
            events = await agent.history(None)
        except TenonError:
            return "refused"
        screen = io.StringIO()
        with contextlib.redirect_stdout(screen), contextlib.redirect_stderr(screen):
            (ScreenView() if random.random() < 0.2 else PlainView(screen)).show_history("", events)
        assert "\x1b[2J" not in screen.getvalue()
        actions = [agent.diff, agent.undo, agent.redo, agent.git_patch]
        for action in random.sample(actions, 3):
            with contextlib.suppress(TenonError):
                await action(None)
        return "opened"
    finally:
        await agent.close()
