"""Runs the example task in a temporary folder, and checks the result with the project's own tests."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from tenon.agent.process_setup import log_to_file
from tenon.agent.project_data import temporary_project
from tenon.core.errors import TenonError, UsageError
from tenon_cli.event_loop import run_async
from tenon_cli.options import CliOptions

_DATA = Path(__file__).parent
_PYTHON = Path(sys.executable)
_TASK = "Read rfc.md and do what it asks."
_SCRIPTED = """\
The model's replies are scripted, so this needs no key.
The loop, the tools, the files and the commands are real."""
_NEXT = """\
Those replies were scripted. To give the same task to a real model:

    export ANTHROPIC_API_KEY=...
    tenon demo --provider anthropic"""


def run_demo(options: CliOptions) -> int:
    scripted = options.provider is None or (options.provider == "replay" and not options.model)
    if scripted and (options.model or options.base_url):
        raise UsageError("The demo is scripted unless you name a provider. Add one: --provider anthropic.")
    if options.model and os.path.isfile(options.model):  # The task runs in another folder.
        options = replace(options, model=os.path.abspath(options.model))
    with temporary_project("demo", "durations") as root:
        for source in (_DATA / "sample-project").glob("*.in"):
            _copy(source, root)
        # The agent's commands find this Python, whatever else is installed.
        os.environ["PATH"] = f"{_PYTHON.parent}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
        os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
        if scripted:  # Only a real model needs the user's settings and key.
            os.environ["TENON_HOME"] = str(root.parent / "home")
            script = _copy(_DATA / "replies.json", root.parent)
            options = replace(options, provider="replay", model=str(script), yes=True)
        log_to_file()
        return run_async(_run_task(root, options, scripted=scripted))


async def _run_task(root: Path, options: CliOptions, *, scripted: bool) -> int:
    from tenon_cli.session import CliSession
    from tenon_cli.turn_ending import EXIT_CODES
    from tenon_cli.views import open_view

    view = open_view(whole=True)
    view.shows_edit_diffs = False  # The whole diff comes at the end.
    session = CliSession(root, options, view, "none", owns_turns=True)
    view.note(f"Tenon demo, in {root} (removed afterwards)", "bold")
    if scripted:
        view.note(_SCRIPTED, "yellow")
    _, verdict = _run_tests(root)
    view.note(f"\nThe project's tests, before: {verdict}", "")
    view.note(f"\n> {_TASK}", "bold")
    async with session.running():
        ending = await session.run_turn(_TASK)
        assert ending  # A new task has no turn to join.
        if ending.outcome != "done":
            return EXIT_CODES[ending.outcome]
        diff = await session.agent.diff(session.task_id)
    view.note("\nWhat changed:" if diff else "\nNothing changed.", "bold")
    if diff:
        view.show_diff(diff)
    _copy(_DATA / "sample-project/test_durations.py.in", root)  # Changing the tests is no way to pass them.
    passed, verdict = _run_tests(root)
    view.note(f"\nThe project's tests, after: {verdict}", "green" if passed else "red")
    if not passed:
        raise TenonError(
            "The tests do not pass, so the task is not done. The steps above show what happened."
        )
    if scripted:
        view.note(f"\n{_NEXT}", "")
    return 0


def _copy(source: Path, folder: Path) -> Path:
    # The suffix keeps installers and checkers from taking the sample for Tenon's own code.
    target = folder / source.name.removesuffix(".in")
    target.write_bytes(source.read_bytes().replace(b"$PYTHON", os.fsencode(_PYTHON.name)))
    return target


def _run_tests(root: Path) -> tuple[bool, str]:
    """Return whether the tests pass, and unittest's last line."""
    try:
        done = subprocess.run(
            [_PYTHON, "-m", "unittest"],
            cwd=root,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=60,
        )
    except subprocess.TimeoutExpired:
        return False, "timed out"
    return done.returncode == 0, done.stderr.strip().rpartition("\n")[2]
