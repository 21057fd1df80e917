"""One round: the typist on this thread, and each Tenon's work on another."""

import random
import string
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from link import PATIENCE
from model import START, TYPED, Folder
from score import Score
from stage import Editor, Stage
from tasks import InEditor, InTerminal, Rival

from support import wait_for

_KEYS_A_SECOND = 30
_KEYS_TO_A_SAVE = 150  # on average


def keys_of(chance: random.Random) -> Iterator[str]:
    """Lines of words. None starts or ends with a space, which an editor might indent or trim."""
    while True:
        lengths = [chance.randint(1, 8) for _ in range(chance.randint(1, 10))]
        yield from " ".join("".join(chance.choices(string.ascii_lowercase, k=one)) for one in lengths) + "\n"


def play(stage: Stage, editor: Editor, keys: int, edits: int, seed: int, *, terminal: bool) -> Score:
    """Both the typing and the tasks go on until there are enough keys and enough edits."""
    wait_for(lambda: TYPED in stage.link.opened, "the editor to start Tenon", PATIENCE)
    chance, score, typed, began = random.Random(seed), Score(), list[str](), time.monotonic()
    stopping = False

    def enough() -> bool:
        return stopping or (len(typed) >= keys and score.tried["edits"] >= edits)

    worker_class = InTerminal if terminal else InEditor
    own = worker_class(stage, START.own, score, f"own {seed}", enough)
    rival = Rival(stage, START.rival, score, f"rival {seed}", lambda: stopping)
    with ThreadPoolExecutor() as pool:
        working = [pool.submit(own.run), pool.submit(rival.run)]
        try:
            due = time.monotonic()
            for key in keys_of(chance):
                if working[0].done():
                    break
                editor.press(key)
                typed.append(key)
                if chance.randrange(_KEYS_TO_A_SAVE) == 0:
                    editor.save()
                due = max(due + chance.uniform(0, 2 / _KEYS_A_SECOND), time.monotonic())
                time.sleep(max(due - time.monotonic(), 0))
        finally:
            stopping = True
    score.faults += [f"A task stopped: {error!r}" for one in working if (error := one.exception())]
    score.faults += [*stage.service.complaints, *editor.finish()]
    score.seconds = time.monotonic() - began
    score.compare(stage.project.root, Folder(own.work, rival.work), "".join(typed))
    if terminal:
        score.find_edits(stage.project.root, own.work)
    return score
