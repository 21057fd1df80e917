"""One server with its editor and its scripted model, and the measuring of it."""

import contextlib
import os
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from editor import PATIENCE, Editor

from support import Reply, Request, Result, Service, done
from support.isolation import server_pid_of
from support.replies import Call


class Wrong(Exception):
    pass


def require(condition: bool, what: str) -> None:
    if not condition:
        raise Wrong(what)


class Model(Service):
    """Has a script for each prompt, and keeps only the results: whole requests would fill the memory."""

    def __init__(self) -> None:
        super().__init__()
        self.scripts: dict[str, Iterator[Call | list[Call]]] = {}
        self.results: dict[str, list[Result]] = {}
        self.news = ""

    def answer(self, request: Request) -> Reply:
        if not request.native:
            return Reply("Notes on the work so far.")
        text, self.news = request.text, request.news
        prompt = max(self.scripts, key=lambda one: text.rfind(f"\n{one}\n</"))
        self.results[prompt] += request.results
        step = next(self.scripts[prompt], done())
        return Reply(*(step if isinstance(step, list) else [step]), chunk=200)


class Bench:
    def __init__(self, root: Path, data: Path, *, plugin: bool = True, home: Path | None = None) -> None:
        self.model = Model()
        data.mkdir(parents=True, exist_ok=True)
        (data / "config.toml").write_text('auto_approve = ["read", "edit", "command", "mcp"]\n')
        self.environment = os.environ | {
            "TENON_HOME": str(data),
            "HOME": str(home or data),
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": self.model.key,
        }
        self.editor = Editor(root, self.environment, plugin)
        self._process = Path("/proc", str(server_pid_of(data)))
        # The server loads the SDK while a user would still be typing.
        used = None
        while used != (used := self._cpu()):
            time.sleep(0.5)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.editor.close()
        self.model.close()

    def script(self, *calls: Call | list[Call]) -> str:
        """Gives a prompt to which the model answers with these, one for each step."""
        prompt = f"Job {time.time_ns()}."
        self.model.scripts[prompt], self.model.results[prompt] = iter(calls), []
        return prompt

    def start(self, *calls: Call | list[Call], task: str | None = None) -> list[Result]:
        """Starts a turn. Gives the list that its results go to."""
        prompt = self.script(*calls)
        self.task = self.editor.command("tenon.task", prompt=prompt, taskId=task)["taskId"]
        return self.model.results[prompt]

    def finish(self, results: list[Result]) -> str:
        ending = self.editor.endings.get(timeout=PATIENCE)
        require(ending.startswith("Done"), f"the turn ended with {ending!r}")
        failed = [result.text for result in results if result.is_error]
        require(not failed, f"a call failed: {failed[:1]}")
        return "\n".join(result.text for result in results)

    def turn(self, *calls: Call | list[Call], task: str | None = None) -> str:
        """Gives the text of all results."""
        return self.finish(self.start(*calls, task=task))

    def undo(self, *, is_complete: bool = True) -> str:
        undone = self.editor.command("tenon.undo")
        require(undone["complete"] == is_complete, undone["message"])
        return str(undone["message"])

    def warnings(self) -> str:
        return " ".join(event["text"] for event in self.editor.events if event.get("level") == "warning")

    @contextlib.contextmanager
    def row(self, name: str) -> Iterator[None]:
        waits, over = list[float](), threading.Event()
        asker = threading.Thread(target=self._keep_asking, args=(waits, over), daemon=True)
        (self._process / "clear_refs").write_text("5")  # starts the peak afresh
        cpu, began = self._cpu(), time.perf_counter()
        asker.start()
        try:
            yield
            self._ask()  # The server has now dealt with all that was sent.
            seconds = time.perf_counter() - began
        finally:
            over.set()
            asker.join()
        peak = int((self._process / "status").read_text().partition("VmHWM:")[2].split()[0]) / 1024
        figures = f"{seconds:.2f} | {self._cpu() - cpu:.2f} | {peak:,.0f} | {max(waits) * 1000:,.0f}"
        print(f"| {name} | {figures} |", flush=True)

    def _keep_asking(self, waits: list[float], over: threading.Event) -> None:
        while not (waits and over.wait(0.02)):
            began = time.perf_counter()
            self._ask()
            waits.append(time.perf_counter() - began)

    def _ask(self) -> None:
        start = {"line": 0, "character": 0}
        self.editor.request(
            "textDocument/codeAction",
            textDocument={"uri": self.editor.uri("other.txt")},
            range={"start": start, "end": start},
            context={"diagnostics": []},
        )

    def _cpu(self) -> float:
        """Seconds, with those of the children that have ended."""
        fields = (self._process / "stat").read_text().rpartition(")")[2].split()
        return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
