"""The scripted tasks, which are begun in the editor or in a terminal."""

import contextlib
import itertools
import json
import random
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from model import BESIDE, LOG, RIVAL_LOG, SHARED, Work
from score import Score
from stage import Stage

from support import Request, Service, call, edit
from support.replies import Call

_EDITS_IN_A_TURN = (5, 5, 10, 20, 30)  # The first turns are brief, so that a short round has an undo.
_TURNS_IN_A_TASK = 4
_RIVAL_STEPS = 20  # in a turn
_RIVAL_PAUSE = 0.5  # seconds before each step


@dataclass(frozen=True)
class Step:
    kind: str
    call: Call
    outcome: Work


class Worker:
    """Plays the model, and follows what its calls should have made of the folder."""

    def __init__(self, stage: Stage, work: Work, score: Score, seed: str, enough: Callable[[], bool]) -> None:
        self.work = work
        self._stage, self._score, self._enough = stage, score, enough
        self._chance = random.Random(seed)
        self._numbers = itertools.count(1)

    def _script(self, service: Service, steps: Iterable[Step]) -> None:
        """One turn. Each step is made once the one before has its result."""
        coming, last = iter(steps), None

        def reply(request: Request) -> Call | str:
            nonlocal last
            service.requests.clear()
            if last:
                result = request.result
                self._count(last.kind, result.text if result.is_error else None)
                self.work = self.work if result.is_error else last.outcome
            if (last := next(coming, None)) is None:
                return "Done."
            service.script(reply)
            return last.call

        service.script(reply)

    def _count(self, kind: str, error: str | None) -> None:
        if error and "nobody is there to approve it" in error and "are unsaved: save first" in error:
            # A script cannot be asked whether its command may run on old code, so Tenon is right to refuse.
            self._score.count("commands refused while edits were unsaved", None)
        else:
            self._score.count(kind, error)

    def _edit(self, kind: str, path: str, part: str) -> Step:
        slots = list(getattr(self.work, part))
        index = self._chance.randrange(len(slots))
        old = slots[index]
        slots[index] = old.edited(next(self._numbers), notes=self._chance.randrange(3))
        return Step(kind, edit(path, old.text, slots[index].text), replace(self.work, **{part: tuple(slots)}))

    def _command(self, kind: str, log: str) -> Step:
        line = f"command {next(self._numbers)}"
        running = call("execute_command", command=f"sleep 0.2; echo {line} >> {log}")
        return Step(kind, running, replace(self.work, log=f"{self.work.log}{line}\n"))


class TypedFileWorker(Worker):
    """Edits and moves the file that is being typed in."""

    def _steps(self, turn: int) -> Iterator[Step]:
        edits = _EDITS_IN_A_TURN[min(turn, len(_EDITS_IN_A_TURN) - 1)]
        makers: list[Callable[[], Step]] = [
            *[lambda: self._edit("edits", self.work.name, "typed")] * edits,
            lambda: self._edit("edits of other files", BESIDE, "beside"),
            lambda: self._edit("edits of other files", SHARED, "shared"),
            lambda: self._command("commands", LOG),
            lambda: self._move(f"moved-{turn}.txt"),
        ]
        self._chance.shuffle(makers)
        return (make() for make in makers)

    def _move(self, name: str) -> Step:
        moving = call("move_file", path=self.work.name, new_path=name)
        return Step("moves", moving, replace(self.work, name=name))


class InEditor(TypedFileWorker):
    def run(self) -> None:
        link, task = self._stage.link, None
        for turn in itertools.count():
            before = self.work
            self._script(self._stage.service, self._steps(turn))
            known = {"taskId": task} if turn % _TURNS_IN_A_TASK else {}
            task = link.execute("tenon.task", prompt=f"Turn {turn}.", **known)["taskId"]
            ending = link.await_ending(task)
            self._score.count("turns", None if ending["outcome"] == "done" else str(ending))
            if turn % 2:
                undone = link.execute("tenon.undo", taskId=task)
                self._score.count("undos", None if undone["complete"] else undone["message"])
                if f"Undo does not cover: {LOG}" in undone["message"]:
                    # The command ran while one of the second Tenon's did, so either may have written it.
                    self._score.count("commands that undo named and left", None)
                    before = replace(before, log=self.work.log)
                self.work = before
                if not undone["complete"]:
                    return  # What the files should hold is no longer known.
            if ending["outcome"] != "done" or self._enough():
                return


class InTerminal(TypedFileWorker):
    """Undoes nothing, so that every edit which was confirmed must be in the file at the end."""

    def run(self) -> None:
        task_id = ""
        for turn in itertools.count():
            self._script(self._stage.service, self._steps(turn))
            resume = ["--resume", task_id] if turn % _TURNS_IN_A_TASK else []
            ran = self._stage.project.tenon("run", "--json", *resume, f"Turn {turn}.")
            self._score.count("turns", (ran.stdout + ran.stderr)[-500:] if ran.returncode else None)
            if ran.returncode or self._enough():
                return
            task_id = json.loads(ran.stdout.splitlines()[-1])["taskId"]


class Rival(Worker):
    """Works in a second terminal, on files that are not open."""

    def run(self) -> None:
        with contextlib.closing(Service()) as service:
            while not self._enough():
                self._script(service, self._steps())
                ran = self._stage.project.tenon("run", "Work.", env={"ANTHROPIC_BASE_URL": service.url})
                self._score.count("second Tenon's turns", ran.stderr[-500:] if ran.returncode else None)
                if ran.returncode:
                    return

    def _steps(self) -> Iterator[Step]:
        for number in range(_RIVAL_STEPS):
            time.sleep(_RIVAL_PAUSE)
            if self._enough():
                return
            if number % 10 == 9:
                yield self._command("second Tenon's commands", RIVAL_LOG)
            else:
                yield self._edit("second Tenon's edits", SHARED, "shared")
