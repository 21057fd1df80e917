"""Gives a model twenty small tasks through `tenon run`, and scores each with a hidden test."""

import argparse
import asyncio
import itertools
import os
import sys
import tempfile
from pathlib import Path

import sandboxed_turn
from sandboxed_turn import Row
from suite import Task, hidden_test_failure, load_tasks


def main() -> None:
    tasks = load_tasks()
    options = parse_options([task.name for task in tasks])
    try:
        if not options.report:
            run_missing([task for task in tasks if task.name in options.task], options)
    finally:
        results = sandboxed_turn.read_rows(options.results)
        print(table(results) if results else f"{options.results} holds no results.")


def parse_options(names: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    sandboxed_turn.add_options(parser, steps=30, dollars=1, seconds=600)
    parser.add_argument("--edit-format", nargs="+", choices=sandboxed_turn.EDIT_FORMATS)
    parser.add_argument("--task", nargs="+", choices=names, default=names, metavar="NAME")
    parser.add_argument(
        "--results", type=Path, default=Path("results.jsonl"), help="tasks that it holds are not run again"
    )
    parser.add_argument("--report", action="store_true", help="print the table, and run nothing")
    return parser.parse_args()


def run_missing(tasks: list[Task], options: argparse.Namespace) -> None:
    """Run each task in each format that has no result yet."""
    settings = sandboxed_turn.settings_from(options)
    model = sandboxed_turn.model_name(settings)
    edit_formats = options.edit_format or [settings.get("edit_format", "auto")]
    options.results.touch()  # A wrong path should fail before any money is spent.
    earlier = sandboxed_turn.read_rows(options.results)
    finished = {(result["model"], result["edit_format"], result["task"]) for result in earlier}
    for task, edit_format in itertools.product(tasks, edit_formats):
        if (model, edit_format, task.name) in finished:
            continue
        result = {"model": model, "edit_format": edit_format, "task": task.name, "level": task.level}
        result |= attempt(task, settings | {"edit_format": edit_format}, options.seconds)
        sandboxed_turn.append_row(options.results, result)
        verdict = "solved" if result["solved"] else "FAILED"
        print(f"{verdict} {task.name} ({edit_format}): {result['outcome']}", file=sys.stderr)


def attempt(task: Task, settings: Row, seconds: float) -> Row:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "project").resolve()
        home = Path(scratch, "home")
        task.write_files(folder)
        turn = sandboxed_turn.run_turn(task.prompt, folder, home, settings, seconds)
        os.environ["TENON_HOME"] = str(home)  # The hidden test's sandbox keeps its files there too.
        failure = asyncio.run(hidden_test_failure(task, folder))
    return {"solved": failure is None, **turn, "test_failure": failure}


def table(results: list[Row]) -> str:
    groups: dict[tuple[str, str], list[Row]] = {}
    for result in results:
        groups.setdefault((result["model"], result["edit_format"]), []).append(result)
    lines = [
        "| Model | `edit_format` | Solved | Timed out | Steps | Failed calls "
        "| Input tokens | Of those, cached | Output tokens | Cost |",
        "|---|---|" + "--:|" * 8,
    ]
    for (model, edit_format), group in groups.items():
        solved = sum(result["solved"] for result in group)
        timeouts = sum(result["outcome"] == "timeout" for result in group)
        cells = [model, edit_format, f"{solved} of {len(group)}", str(timeouts)]
        for key in ("steps", "failed_calls", "input", "cached", "output"):
            cells.append(f"{sum(result[key] for result in group):,}")
        costs = [result["cost"] for result in group if result["input"]]
        cells.append("unknown" if None in costs or not costs else f"${sum(costs):.3f}")
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


if __name__ == "__main__":
    sandboxed_turn.run_script(main)
