"""Runs one turn of `tenon run` unattended, with settings of its own and its commands in the sandbox."""

import argparse
import json
import os
import subprocess
import sys
import time
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tomlkit

from tenon.core.errors import TenonError
from tenon.workspace.sandbox.probe import find_backend

EDIT_FORMATS = ("auto", "string", "patch", "blocks")
Row = dict[str, Any]


def add_options(parser: argparse.ArgumentParser, *, steps: int, dollars: float, seconds: float) -> None:
    parser.add_argument("--provider", help="as for `tenon run`; the key comes from the provider's variable")
    parser.add_argument("--model", help="as for `tenon run`")
    parser.add_argument("--base-url", help="as for `tenon run`")
    parser.add_argument("--settings", type=Path, help="a config.toml with further settings")
    parser.add_argument("--max-steps", type=int, help=f"for each task ({steps})")
    parser.add_argument("--max-cost", type=float, help=f"US dollars for each task ({dollars})")
    parser.add_argument("--seconds", type=float, default=seconds, help=f"for each task ({seconds})")
    parser.set_defaults(usual_limits={"max_steps": steps, "max_cost": dollars})


def settings_from(options: argparse.Namespace) -> Row:
    problem = find_backend().problem
    if problem:
        raise TenonError(f"The model's commands need Tenon's sandbox. {problem}")
    settings: Row = dict(options.usual_limits)
    if options.settings:
        try:
            settings |= tomllib.loads(options.settings.read_text(encoding="utf-8-sig"))
        except ValueError as error:
            raise TenonError(f"{options.settings} is not valid TOML: {error}") from None
    for key in ("provider", "model", "base_url", "max_steps", "max_cost"):
        if getattr(options, key) is not None:
            settings[key] = getattr(options, key)
    # Nothing but the sandbox allows a command, so none runs if that should stop working.
    return settings | {"sandbox": True, "auto_approve": ["read", "edit"], "allow_commands": []}


def model_name(settings: Row) -> str:
    return "/".join(settings[key] for key in ("provider", "model") if key in settings) or "default"


def run_turn(prompt: str, folder: Path, home: Path, settings: Row, seconds: float) -> Row:
    """Run a turn in the folder, cancel it when its time is up, and return what it did and used."""
    home.mkdir()
    (home / "config.toml").write_text(tomlkit.dumps(settings), encoding="utf-8")
    started = time.monotonic()
    events = _events_of_turn(prompt, folder, home, seconds)
    ending = events[-1]
    usages = [event["task"] for event in events if event["type"] == "usage"]
    if not usages and ending["outcome"] in ("failed", "misconfigured"):
        raise TenonError(f"The model never answered, so this task has no result. {ending['error']}")
    usage = usages[-1] if usages else {"input": 0, "cached": 0, "output": 0, "cost": None}
    return {
        "outcome": "timeout" if ending["outcome"] == "cancelled" else ending["outcome"],
        "steps": sum(event["type"] == "step_started" for event in events),
        "failed_calls": sum(event["type"] == "tool_finished" and not event["ok"] for event in events),
        **{key: usage[key] for key in ("input", "cached", "output", "cost")},
        "seconds": round(time.monotonic() - started, 1),
        "load": round(os.getloadavg()[1], 1),
        "calls": [event["title"] for event in events if event["type"] == "tool_started"],
        "answer": ending["answer"],
        "error": ending["error"],
    }


def _events_of_turn(prompt: str, folder: Path, home: Path, seconds: float) -> list[Row]:
    with subprocess.Popen(
        # -P keeps Python from importing, outside the sandbox, a module that the model has written.
        [sys.executable, "-P", "-m", "tenon_cli", "run", "--json", "-"],
        cwd=folder,
        env=os.environ | {"TENON_HOME": str(home)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as process:
        try:
            output, _ = process.communicate(prompt.encode(), timeout=seconds)
        except subprocess.TimeoutExpired:
            process.terminate()
            output, _ = process.communicate()
    events = [json.loads(line) for line in output.splitlines()]
    if not events or events[-1]["type"] != "turn_ended":
        raise TenonError(f"Tenon exited with {process.returncode} before its turn ended.")
    return events


def read_rows(path: Path) -> list[Row]:
    """Return the objects of a JSON Lines file, or none if there is no such file yet."""
    lines = path.read_bytes().splitlines() if path.exists() else []
    try:
        return [json.loads(line) for line in lines if line.strip()]
    except ValueError as error:
        raise TenonError(f"A line of {path} is not JSON ({error}). Mend or delete it.") from None


def append_row(path: Path, row: Row) -> None:
    with path.open("a", encoding="utf-8") as file:
        file.write(json.dumps(row) + "\n")


def run_script(main: Callable[[], None]) -> None:
    try:
        main()
    except KeyboardInterrupt:
        print("Stopped. The same command goes on from here.", file=sys.stderr)
        sys.exit(130)
    except (TenonError, OSError, ValueError) as error:
        sys.exit(f"error: {error}")
