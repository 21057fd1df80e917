"""Gives a local model five small tasks through `tenon run`, once each, and scores what it did."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Task:
    name: str
    prompt: str
    files: dict[str, str]
    passed: Callable[[Path, str], bool]  # given the folder and the answer
    may_change: tuple[str, ...] = ()


def prints(folder: Path, code: str) -> str:
    command = [sys.executable, "-B", "-c", code]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=20).stdout.strip()


TASKS = (
    Task(
        "Answer from a file",
        "Read notes.md and tell me which port the server listens on.",
        {"notes.md": "# Deployment\n\nBackups run at night.\nThe server listens on port 7431.\n"},
        lambda folder, answer: "7431" in answer,
    ),
    Task(
        "Create a file",
        "Create square.py with a function square(n) that returns n times n.",
        {},
        lambda folder, answer: prints(folder, "from square import *; print(square(7), square(-3))") == "49 9",
    ),
    Task(
        "Change a value",
        "In config.py, set RETRIES to 5.",
        {"config.py": "TIMEOUT = 30\nRETRIES = 2\nDEBUG = False\n"},
        lambda folder, answer: (
            prints(folder, "from config import *; print(TIMEOUT, RETRIES, DEBUG)") == "30 5 False"
        ),
        ("config.py",),
    ),
    Task(
        "Fix a bug",
        "The function add in calc.py gives wrong results. Fix it.",
        {"calc.py": "def add(a, b):\n    return a - b\n\n\ndef double(a):\n    return a * 2\n"},
        lambda folder, answer: prints(folder, "from calc import *; print(add(2, 3), double(4))") == "5 8",
        ("calc.py",),
    ),
    Task(
        "Run a command",
        "Run python3 total.py and tell me what it prints.",
        {"total.py": "print(sum(n * n for n in range(38)))\n"},
        lambda folder, answer: "17575" in answer,
    ),
)


def attempt(task: Task, model: str, scratch: Path) -> bool:
    folder = scratch / "project"
    folder.mkdir()
    for name, text in task.files.items():
        (folder / name).write_text(text)
    command = [sys.executable, "-m", "tenon_cli", "run", "--provider", "local", "--model", model]
    started = time.monotonic()
    run = subprocess.run(
        [*command, "--yes", "--json", "--max-steps", "5", task.prompt],
        cwd=folder,
        env=os.environ | {"TENON_HOME": str(scratch / "home")},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    seconds = time.monotonic() - started
    events = [json.loads(line) for line in run.stdout.splitlines()]
    answer = next((event["answer"] for event in events if event["type"] == "turn_ended"), "")
    kept = all(
        (folder / name).is_file() and (folder / name).read_text() == text
        for name, text in task.files.items()
        if name not in task.may_change
    )
    passed = run.returncode == 0 and kept and task.passed(folder, answer)
    print(f"{'PASS' if passed else 'FAIL'} {task.name}: {seconds:.0f} s, exit code {run.returncode}")
    print(run.stdout + run.stderr, file=sys.stderr, flush=True)
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="The model's commands run without asking.")
    parser.add_argument("model", help="a GGUF file or a Hugging Face name")
    model = parser.parse_args().model
    model = os.path.abspath(model) if os.path.exists(model) else model
    passes = 0
    for task in TASKS:
        with tempfile.TemporaryDirectory() as scratch:
            passes += attempt(task, model, Path(scratch))
        sys.stdout.flush()
    print(f"{passes} of {len(TASKS)} passed")


if __name__ == "__main__":
    main()
