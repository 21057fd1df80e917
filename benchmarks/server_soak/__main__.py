"""Kills the server at random while eight clients attach, die and return among eight tasks.

No accepted message, confirmed edit or typed line may be lost, and no process may be left. Needs Linux.
"""

import argparse
import contextlib
import ctypes
import itertools
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests"))

import pytest
from editor import SoakEditor
from model import FILES, MOST_NOTES, Model, file_of, first_text, notes_in

from support import TENON, Project
from support.isolation import isolate
from tenon.ipc.client import ServerUnavailable
from tenon.ipc.control import server_status, stop_server

TASKS = 8
EDITORS = 4  # Each has a file of its own open. The other files are only on disk.
TERMINALS = 4
_PR_SET_CHILD_SUBREAPER = 36


class Soak:
    def __init__(self, project: Project, model: Model, seed: int) -> None:
        self._project = project
        self._model = model
        self._seed = seed
        self._is_over = threading.Event()
        self._notes = itertools.count(1)
        self._task_ids: dict[str, str] = {}  # by the name that the model knows
        self._accepted: dict[int, str] = {}  # the task of each note
        self._selected: dict[int, str] = {}  # the typed lines that an editor's note points at
        self._typed: dict[str, list[str]] = {name: [] for name in FILES}
        self._deaths: list[str] = []
        self.faults: list[str] = []

    def run(self, kills: int) -> str:
        """Return a line of figures."""
        for number in range(TASKS):
            started = self._project.tenon("run", "--detach", f"This is task-{number}.")
            started.check_returncode()
            self._task_ids[f"task-{number}"] = started.stdout.strip()
        with ThreadPoolExecutor(EDITORS + TERMINALS) as pool:
            clients = [pool.submit(self._use_editor, name) for name in FILES[:EDITORS]]
            clients += [pool.submit(self._use_terminal, number) for number in range(TERMINALS)]
            try:
                self._kill_servers(kills)
            finally:
                self._is_over.set()
        for client in clients:
            client.result()
        self._finish_tasks()
        self._check_messages()
        self._check_files()
        reasons = Counter(error[:100] for error in self._model.errors.values())
        for reason, number in reasons.most_common():
            print(f"Reported to the model as failed, {number} times: {reason!r}")
        return (
            f"{kills} kills of the server, {len(self._deaths)} of clients, {len(self._accepted)} messages, "
            f"{len(self._model.confirmed)} edits, {sum(map(len, self._typed.values()))} typed lines"
        )

    def _kill_servers(self, kills: int) -> None:
        chance = random.Random(self._seed)
        for _ in range(kills):
            # Most servers get to do some work, and the others die as they start.
            if chance.random() < 0.7:
                self._await_an_edit()
            time.sleep(chance.uniform(0, 3))
            while not _kill_server():
                time.sleep(0.05)
        self._await_an_edit()
        time.sleep(5)  # Editors that saw the last kill must get to send something.

    def _await_an_edit(self) -> None:
        before = len(self._model.confirmed)
        deadline = time.monotonic() + 120
        while len(self._model.confirmed) == before:
            if time.monotonic() > deadline:
                raise TimeoutError("No task has made an edit for two minutes.")
            time.sleep(0.05)

    def _use_editor(self, name: str) -> None:
        chance = random.Random(f"{self._seed} {name}")
        while not self._is_over.is_set():
            editor = SoakEditor(self._project, name)
            try:
                deadline = time.monotonic() + chance.uniform(2, 30)
                while time.monotonic() < deadline and not self._is_over.wait(chance.uniform(0, 0.8)):
                    line = f"Line {len(self._typed[name])} was typed in {name}: é😀"
                    editor.type_line(line)
                    self._typed[name].append(line)
                    if chance.random() < 0.2:
                        self._send_from_editor(editor, name, chance.choice(list(self._task_ids)))
            finally:
                if not editor.save_and_die():
                    self.faults.append(f"{name} was written under its unsaved buffer.")
            self._deaths.append(name)
            self._is_over.wait(chance.uniform(0, 2))

    def _send_from_editor(self, editor: SoakEditor, name: str, task: str) -> None:
        """Send a note with the newest typed lines selected, which the server takes from its own copy."""
        note = self._next_note()
        end = len(self._typed[name])
        start = max(end - 30, 0)
        argument = {
            "prompt": f"Note {note}.",
            "taskId": self._task_ids[task],
            "uri": self._project.uri(name),
            "range": {"start": {"line": start, "character": 0}, "end": {"line": end, "character": 0}},
        }
        request_id = editor.ask("workspace/executeCommand", command="tenon.task", arguments=[argument])
        if "result" in editor.answer_to(request_id):
            self._accepted[note] = task
            self._selected[note] = "\n".join(self._typed[name][start:])

    def _use_terminal(self, number: int) -> None:
        chance = random.Random(f"{self._seed} {number}")
        while not self._is_over.wait(chance.uniform(0, 2)):
            task = chance.choice(list(self._task_ids))
            task_id = self._task_ids[task]
            note = self._next_note()
            if self._tenon(
                "run", "--detach", "--resume", task_id, f"Note {note}.", limit=chance.uniform(0, 8)
            ):
                self._accepted[note] = task
            self._tenon("wait", task_id, limit=chance.uniform(0, 3))

    def _tenon(self, *arguments: str, limit: float) -> bool:
        """Run a command, kill it after `limit` seconds, and return whether it succeeded."""
        try:
            ended = subprocess.run(
                [TENON, *arguments], cwd=self._project.root, input=b"", capture_output=True, timeout=limit
            )
        except subprocess.TimeoutExpired:
            self._deaths.append(arguments[0])
            return False
        if b"Traceback" in ended.stderr or b"hit a bug" in ended.stderr:
            self.faults.append(f"tenon {arguments[0]} crashed: {ended.stderr.decode()}")
        return ended.returncode == 0

    def _next_note(self) -> int:
        note = next(self._notes)
        if note >= MOST_NOTES:
            raise OverflowError("The files have no more slots. Ask for fewer kills.")
        return note

    def _finish_tasks(self) -> None:
        for task, task_id in self._task_ids.items():
            ended = self._project.tenon("run", "--resume", task_id, "Finish.")
            if ended.returncode:
                self.faults.append(f"{task} did not finish: {ended.stderr[-300:]}")

    def _check_messages(self) -> None:
        for task in self._task_ids:
            heard = Counter(notes_in(self._model.conversations[task]))
            sent = [note for note, receiver in self._accepted.items() if receiver == task]
            self.faults += [f"{task} lost note {note}." for note in sent if note not in heard]
            self.faults += [f"{task} got note {note} twice." for note in heard if heard[note] > 1]
        for note, lines in self._selected.items():
            if lines not in self._model.conversations[self._accepted[note]]:
                self.faults.append(f"At note {note}, the server's copy of a buffer was wrong.")
        self.faults += self._model.complaints

    def _check_files(self) -> None:
        texts = {name: self._project.read(name) for name in FILES}
        for note in sorted(self._model.confirmed):
            if f"slot {note} filled" not in texts[file_of(note)]:
                self.faults.append(f"The edit of note {note} is not in {file_of(note)}.")
        for name, text in texts.items():
            typed = "".join(f"{line}\n" for line in self._typed[name])
            if text.replace(" filled\n", " empty\n") != typed + first_text(name):
                self.faults.append(f"{name} is not what was typed and edited.")


def _kill_server() -> bool:
    with contextlib.suppress(ServerUnavailable):
        report = server_status()
        if report:
            os.kill(report.pid, signal.SIGKILL)
            return True
    return False


def _have_all_processes_ended() -> bool:
    """Wait a while for this process's children, which include the orphans of all below it."""
    deadline = time.monotonic() + 20
    while time.monotonic() < deadline:
        try:
            pid, _ = os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            return True
        if not pid:
            time.sleep(0.05)
    return False


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20, help="how often the server is killed")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)

    folder = Path(tempfile.mkdtemp(prefix="tenon-soak-")).resolve()
    with contextlib.closing(Model()) as model, pytest.MonkeyPatch.context() as patch:
        isolate(patch, folder / "home", model.url)
        patch.setenv("ANTHROPIC_API_KEY", model.key)
        project = Project(folder / "project", folder / "home")
        project.configure(auto_approve=["read", "edit", "command"])
        for name in FILES:
            project.write(name, first_text(name))
        soak = Soak(project, model, options.seed)
        try:
            print(soak.run(options.kills))
        finally:
            stop_server(now=True)
    if not _have_all_processes_ended():
        soak.faults.append("A process was left.")
    if soak.faults:
        print(*soak.faults, f"See {folder}.", sep="\n")
        return 1
    shutil.rmtree(folder)
    print("Nothing was lost, and no process was left.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
