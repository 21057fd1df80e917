"""Kills `tenon run` at seeded random moments, and checks that nothing is torn or lost.

The model is the replay provider. Resuming, undo and redo run in this process, through the same `Agent`
that the commands use. Needs Linux or macOS.
"""

import argparse
import asyncio
import json
import multiprocessing
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

from tenon.agent.agent import Agent
from tenon.agent.client import Client
from tenon.core.events import TurnEnded
from tenon.core.user_message import UserMessage
from tenon_cli.main import main as tenon

Picture = dict[str, tuple[bytes | bool, int]]  # by name: the bytes, or False for a folder, and the mode

LONG = "".join(f"row {number}\n" for number in range(3000))
START = {
    "long.txt": LONG.encode(),
    "dos.txt": b"\xef\xbb\xbfone\r\ntwo\r\nthree",
    "src/旧 name.py": b"value = 1\n",
    "doomed.txt": b"soon gone\n",
    "image.bin": bytes(range(256)),
    "vendor/lib/code.c": b"int x;\n",
    "run.sh": b"echo hello\n",
}


def call(tool: str, **arguments: str) -> dict[str, Any]:
    return {"text": "Next.", "calls": [{"tool": tool, "arguments": arguments}]}


def edit(path: str, old: str, new: str) -> dict[str, Any]:
    return call(
        "replace_in_file", path=path, diff=f"<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n"
    )


# The commands replace files by renaming, so that a torn file can only be Tenon's doing.
REPLIES = [
    call("write_to_file", path="new/deep/made.txt", content=LONG),
    edit("long.txt", "row 1500", "edited"),
    call("execute_command", command="echo 1 >../$$; mv ../$$ image.bin; sleep 0.02; chmod +x run.sh"),
    edit("dos.txt", "two", "2"),
    call("move_file", path="src/旧 name.py", new_path="lib/新.py"),
    call("delete_file", path="doomed.txt"),
    call("execute_command", command="rm vendor/lib/code.c; ln -s long.txt link; echo 2 >../$$; mv ../$$ out"),
    edit("long.txt", "row 2999", "last"),
    *[{"text": "Done."}] * 2,
]
WHOLE = {name: {data} for name, data in START.items()} | {
    "long.txt": {
        LONG.encode(),
        LONG.replace("row 1500", "edited").encode(),
        LONG.replace("row 1500", "edited").replace("row 2999", "last").encode(),
        LONG.replace("row 2999", "last").encode(),
    },
    "dos.txt": {START["dos.txt"], START["dos.txt"].replace(b"two", b"2")},
    "image.bin": {START["image.bin"], b"1\n"},
    "new/deep/made.txt": {LONG.encode()},
    "lib/新.py": {START["src/旧 name.py"]},
    "link": {b"long.txt"},
    "out": {b"2\n"},
}


class Broken(Exception):
    pass


def picture(root: Path) -> Picture:
    """Every entry's bytes and mode, the repository's own files included."""
    return {
        path.relative_to(root).as_posix(): (
            os.fsencode(path.readlink()) if path.is_symlink() else path.is_file() and path.read_bytes(),
            path.lstat().st_mode,
        )
        for path in root.rglob("*")
    }


def require_same(root: Path, wanted: Picture, what: str) -> None:
    now = picture(root)
    if names := sorted(name for name in now.keys() | wanted.keys() if now.get(name) != wanted.get(name)):
        raise Broken(f"{what} left these wrong: {names}")


def require_whole(root: Path, start: Picture) -> None:
    now = picture(root)
    for name, (data, _) in now.items():
        is_draft = Path(name).name.startswith(".tenon-")
        if data is not False and not is_draft and data not in WHOLE.get(name, start.get(name, ())):
            raise Broken(f"{name} is neither old nor new")
    if ("lib/新.py" in now) == ("src/旧 name.py" in now) or not {"long.txt", "dos.txt"} <= now.keys():
        raise Broken("a file is missing or doubled")


def set_up(folder: Path) -> tuple[Path, Path]:
    root, home = folder / "project", folder / "home"
    for name, data in START.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data)
    subprocess.run(["git", "init", "--quiet", "--template="], cwd=root, check=True)
    home.mkdir()
    (home / "script.json").write_text(json.dumps({"version": 1, "replies": REPLIES}))
    (home / "config.toml").write_text(
        f'provider = "replay"\nmodel = {json.dumps(str(home / "script.json"))}\n'
        'auto_approve = ["read", "edit", "command"]\n'
    )
    os.environ["TENON_HOME"] = str(home)
    return root, home


def tenon_run(root: Path) -> None:
    os.chdir(root)
    for stream in range(3):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    sys.argv = ["tenon", "run", "--yes", "Change things."]
    sys.exit(tenon())


def run_task(root: Path, home: Path, kill_after: float | None = None) -> tuple[float, str]:
    """Gives the seconds that the task ran, from its log's first line, and its last record's type."""
    # A fork spares each round the imports.
    process = multiprocessing.get_context("fork").Process(target=tenon_run, args=(root,))
    process.start()
    while not (logs := [log for log in home.glob("projects/*/tasks/*.jsonl") if log.stat().st_size]):
        if not process.is_alive():
            raise Broken(f"tenon run ended with status {process.exitcode} before it began")
        time.sleep(0.002)
    began = time.time()
    if kill_after is not None:
        time.sleep(kill_after)
        process.kill()
    process.join()
    time.sleep(0.2)  # Stands for the next Tenon's start, by which time the dead one's commands have ended.
    last = json.loads(logs[0].read_bytes().split(b"\n")[-2])["type"]
    return logs[0].stat().st_mtime - began, last


async def recover(root: Path, start: Picture, undo_first: bool) -> None:
    events = []
    agent = Agent.open(root, Client(on_event=lambda _, event: events.append(event)))
    try:
        if undo_first:
            await agent.changes(None)
            stopped = picture(root)
            await undo_all(agent, root, start)
            await agent.redo(None)
            require_same(root, stopped, "redo")
        await agent.wait(await agent.send(UserMessage("Go on."), "last"))
        if not isinstance(events[-1], TurnEnded) or (events[-1].outcome, events[-1].answer) != (
            "done",
            "Done.",
        ):
            raise Broken(f"the task did not resume: {events[-1]}")
        require_whole(root, start)
        await undo_all(agent, root, start)
    finally:
        await agent.close()


async def undo_all(agent: Agent, root: Path, start: Picture) -> None:
    undone = await agent.undo(None, everything=True)
    require_same(root, start, f"undo ({undone.message})")
    if not undone.complete:
        raise Broken(undone.message)


def play(share: float | None, seconds: float, undo_first: bool) -> tuple[float, str]:
    """One round, killed after that share of `seconds`. A failed one keeps its folder."""
    folder = Path(tempfile.mkdtemp(prefix="tenon-soak-")).resolve()
    root, home = set_up(folder)
    start = picture(root)
    try:
        took, last = run_task(root, home, None if share is None else share * seconds)
        require_whole(root, start)
        asyncio.run(recover(root, start, undo_first))
    except Broken as error:
        raise Broken(f"{error} (see {folder})") from None
    shutil.rmtree(folder)
    return took, last


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=200, help="how many kills must land inside the task")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    chance, moments, failures = random.Random(options.seed), Counter(), 0
    for _ in range(2):  # The first one also loads what the forks then share.
        seconds, _ = play(None, 0, undo_first=False)
    while (number := moments.total() + failures) < options.rounds:
        try:
            took, last = play(chance.random(), seconds, undo_first=number % 2 == 0)
        except Broken as error:
            failures += 1
            print(f"Round {number + 1}: {error}", flush=True)
            continue
        if last == "turn_ended":  # Too late to count: the machine has become quicker.
            seconds = took
        else:
            moments[last] += 1
            seconds *= 1.02  # Keeps the task's end within reach if the machine becomes slower.
            if (number + 1) % 20 == 0:
                print(f"{number + 1} rounds", flush=True)
    print(f"{moments.total()} of {options.rounds} rounds passed. Last record at the kill: {dict(moments)}")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
