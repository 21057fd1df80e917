"""Tenon's own time and memory, each beside a yardstick from the same run. Linux only.

The model is the tests' scripted service, which answers at once. Prints the table of benchmarks/README.md.
"""

import argparse
import contextlib
import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from scale.editor import Editor

from support import TENON, Project, Reply, Request, Service, call

THINKING = 5  # seconds that a model might take before its first command
READS = 20
# Asks until a reply calls no tool, and does nothing else.
SDK_LOOP = """
import anthropic
messages, going = anthropic.Anthropic().messages, True
while going:
    going = False
    question = [{"role": "user", "content": "."}]
    for event in messages.create(model="m", max_tokens=9, messages=question, stream=True):
        going |= event.type == "content_block_start"
"""


class Stopwatch(Service):
    """Notes when each request comes. It checks no rules, since that would be timed too."""

    def play(self, replies: Iterable[Reply]) -> None:
        self.replies, self.times, self.began = iter(replies), [], time.perf_counter()

    def answer(self, request: Request) -> Reply:
        self.times.append(time.perf_counter())
        self.requests[:] = [request]
        return next(self.replies, Reply())

    @property
    def launch(self) -> float:
        return self.times[0] - self.began

    @property
    def step(self) -> float:
        return statistics.median(b - a for a, b in itertools.pairwise(self.times))


class Run(NamedTuple):
    launch: float
    step: float
    mebibytes: float


class Rig:
    def __init__(self, folder: Path, files: int, runs: int) -> None:
        self.model, self.runs = Stopwatch(), runs
        self.project = Project(folder / f"project-{files}", folder / f"home-{files}")
        self.project.configure(auto_approve=["read", "edit", "command"], context_window=10**7)
        self.names = [f"{n // 2500}/{n // 25}/{n}.txt" for n in range(files)]
        for name in self.names:
            self.project.write(name, f"This is {name}.\n" * 40)
        self.project.git("-c", "core.bigFileThreshold=1", "add", ".")
        self.project.git("-c", "gc.auto=0", "commit", "-qm", "Start")
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.project.home),
            "TENON_HOME": str(self.project.home),
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": self.model.key,
        }

    def typical(self, measure: Callable[[], float]) -> float:
        """The median, after one run that fills the caches."""
        return statistics.median([measure() for _ in range(self.runs + 1)][1:])

    def wait_for(self, *command: str) -> float:
        began = time.perf_counter()
        subprocess.run(command, cwd=self.project.root, env=self.environment, check=True, capture_output=True)
        return time.perf_counter() - began

    def whole_runs(self, command: list[str], read: Callable[[str], Reply], last: Reply) -> Run:
        """Of a task that reads some files, one in each step."""

        def once() -> Run:
            memory: list[float] = []
            last.before = lambda: memory.append(mebibytes(process.pid))
            self.model.play([*map(read, self.names[:READS]), last])
            with open(os.devnull, "r+b") as nowhere:
                streams = {"stdin": nowhere, "stdout": nowhere, "stderr": nowhere}
                process = subprocess.Popen(command, cwd=self.project.root, env=self.environment, **streams)
            process.wait()
            if len(self.model.times) != READS + 1:
                raise SystemExit(f"{command[0]} made {len(self.model.times)} requests, not {READS + 1}.")
            return Run(self.model.launch, self.model.step, memory[0])

        return Run(*map(statistics.median, zip(*[once() for _ in range(self.runs + 1)][1:], strict=True)))

    def serve(self) -> contextlib.closing[Editor]:
        return contextlib.closing(Editor(self.project.root, self.environment, plugin=True))

    def turn(self, editor: Editor, *replies: Reply) -> Stopwatch:
        self.model.play([*replies, Reply("Done.")])
        editor.command("tenon.task", prompt="Go.")
        ending = editor.endings.get(timeout=300)
        if not ending.startswith("Done") or any(result.is_error for result in self.model.last.results):
            raise SystemExit(f"The turn failed: {ending} {self.model.last.news[:200]}")
        return self.model


def mebibytes(pid: int) -> float:
    """The peaks of a process and of all below it."""
    process = Path("/proc", str(pid))
    below = [
        int(child) for listing in process.glob("task/*/children") for child in listing.read_text().split()
    ]
    peak = (process / "status").read_text().partition("VmHWM:")[2].partition("kB")[0]
    return int(peak or 0) / 1024 + sum(map(mebibytes, below))


def row(what: str, own: float, yardstick: str, other: float, unit: str = "ms") -> None:
    def shown(figure: float) -> str:
        figure *= 1000 if unit == "ms" else 1
        return f"{figure:,.{1 if figure < 100 else 0}f} {unit}"

    print(f"| {what} | {shown(own)} | {yardstick} | {shown(other)} | {own / other:.2f} |", flush=True)


def launch_and_steps(rig: Rig, cline: str | None) -> None:
    def ready() -> float:
        began = time.perf_counter()
        with rig.serve():
            return time.perf_counter() - began

    def importing(module: str) -> float:
        return rig.typical(lambda: rig.wait_for(sys.executable, "-c", f"import {module}"))

    def read(name: str) -> Reply:
        return Reply(call("read_file", path=name))

    row("Server ready", rig.typical(ready), "importing pygls", importing("pygls.lsp.server"))
    tenon = rig.whole_runs([TENON, "run", "Go."], read, Reply("Done."))
    row("`tenon run` to first request", tenon.launch, "importing anthropic", importing("anthropic"))
    row(
        "A step", tenon.step, "bare SDK", rig.whole_runs([sys.executable, "-c", SDK_LOOP], read, Reply()).step
    )
    if cline:
        peer = run_cline(rig, cline)
        row("`tenon run` to first request", tenon.launch, "Cline", peer.launch)
        row("A step", tenon.step, "Cline", peer.step)
        row("Peak memory", tenon.mebibytes, "Cline", peer.mebibytes, "MiB")


def run_cline(rig: Rig, program: str) -> Run:
    model = "claude-sonnet-4-5"
    service = {
        "provider": "anthropic",
        "model": model,
        "apiKey": rig.model.key,
        "baseUrl": f"{rig.model.url}/v1",
    }
    entry = {"settings": service, "tokenSource": "manual", "updatedAt": "2026-12-01T00:00:00.000Z"}
    files = {
        "providers.json": {"version": 1, "providers": {"anthropic": entry}, "lastUsedProvider": "anthropic"},
        "global-settings.json": {"autoUpdateEnabled": False, "telemetryOptOut": True},
    }
    folder = rig.project.home / ".cline/data/settings"
    folder.mkdir(parents=True)
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    # In its own process, with no updates or telemetry.
    rig.environment |= {
        "CLINE_SESSION_BACKEND_MODE": "local",
        "CLINE_NO_AUTO_UPDATE": "1",
        "DO_NOT_TRACK": "1",
    }
    return rig.whole_runs(
        [program, "-P", "anthropic", "-m", model, "Read the files."],
        lambda name: Reply(call("read_files", files=[{"path": str(rig.project.root / name)}])),
        Reply(call("submit_and_exit", summary="All of the files have been read.", verified=True)),
    )


def long_writes(rig: Rig) -> None:
    def reply() -> Reply:
        return Reply(
            call("write_to_file", path=f"{time.time_ns()}.txt", content="0123456789\n" * 91_000), chunk=20
        )

    def bare() -> float:
        rig.model.play([reply()])
        rig.wait_for(sys.executable, "-c", SDK_LOOP)
        return rig.model.step

    floor = rig.typical(bare)  # With no tools declared, the service sends the call as text.
    for tool_format in ("native", "xml"):
        rig.project.configure(tool_format=tool_format)
        with rig.serve() as editor:
            seconds = rig.typical(lambda: rig.turn(editor, reply()).step)
        row(f"A streamed 1 MB write, {tool_format}", seconds, "bare SDK", floor)


def large_project(rig: Rig) -> None:
    status = rig.typical(lambda: rig.wait_for("git", "status"))

    def command(line: str) -> float:
        return rig.turn(editor, Reply(call("execute_command", command=line))).step

    with rig.serve() as editor:
        at_once = command("true")
    shutil.rmtree(rig.project.home / "projects")
    with rig.serve() as editor:
        rig.turn(editor)
        time.sleep(THINKING)
        figures = {
            "the folder's first command, asked for at once": at_once,
            f"the same, after {THINKING} seconds": command("true"),
            "task to first request": rig.typical(lambda: rig.turn(editor).launch),
            "a command with its checkpoint": rig.typical(lambda: command("true")),
            "one that changes 3 files": rig.typical(
                lambda: command(f"date | tee -a {' '.join(rig.names[:3])}")
            ),
        }
    for what, seconds in figures.items():
        row(f"{len(rig.names):,} files: {what}", seconds, "`git status`", status)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cline", metavar="PATH", help="the Cline CLI, to compare with")
    parser.add_argument("--files", type=int, default=50_000)
    parser.add_argument("--runs", type=int, default=7)
    options = parser.parse_args()
    print("| What | Tenon | Yardstick | Its figure | Ratio |\n|---|--:|---|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        small = Rig(Path(scratch), READS, options.runs)
        launch_and_steps(small, options.cline and os.path.abspath(options.cline))
        long_writes(small)
        large_project(Rig(Path(scratch), options.files, options.runs))


if __name__ == "__main__":
    main()
