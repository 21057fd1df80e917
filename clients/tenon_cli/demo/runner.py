"""Runs the example task in a temporary folder, and checks the result with the project's own tests."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from tenon.config.directories import project_dir
from tenon.config.logs import log_to_file
from tenon.core.errors import TenonError, UsageError
from tenon_cli.options import CliOptions
from tenon_cli.startup import complete, warm_up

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
    with contextlib.ExitStack() as cleanup:
        temporary = tempfile.TemporaryDirectory(prefix="tenon-demo-", ignore_cleanup_errors=True)
        folder = Path(cleanup.enter_context(temporary)).resolve()
        root = folder / "durations"
        _copy_project(root)
        # The agent's commands find this Python, whatever else is installed.
        os.environ["PATH"] = f"{_PYTHON.parent}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
        os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
        if scripted:
            os.environ["TENON_HOME"] = str(folder / "home")
            script = _copy(_DATA / "replies.json", folder)
            options = replace(options, provider="replay", model=str(script), yes=True)
        # A real model needs the user's settings and key, but the task need not stay.
        cleanup.callback(shutil.rmtree, project_dir(root), ignore_errors=True)
        log_to_file()
        warm_up(root, options)
        return complete(_perform(root, options, scripted=scripted))


async def _perform(root: Path, options: CliOptions, *, scripted: bool) -> int:
    from tenon_cli.session import EXIT_CODES, CliSession
    from tenon_cli.views import open_view

    view = open_view(whole=True)
    view.shows_edits = False  # The whole diff comes at the end.
    session = CliSession(root, options, view)
    view.note(f"Tenon demo, in {root} (removed afterwards)", "bold")
    if scripted:
        view.note(_SCRIPTED, "yellow")
    view.note(f"\nThe project's tests, before: {_run_tests(root)[1]}", "")
    view.note(f"\n> {_TASK}", "bold")
    async with session.running():
        ending = await session.turn(_TASK)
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


def _copy_project(root: Path) -> None:
    root.mkdir()
    for source in (_DATA / "sample-project").glob("*.in"):
        _copy(source, root)


def _copy(source: Path, folder: Path) -> Path:
    # The suffix keeps installers and checkers from taking the sample for Tenon's own code.
    target = folder / source.name.removesuffix(".in")
    target.write_bytes(source.read_bytes().replace(b"$PYTHON", os.fsencode(_PYTHON.name)))
    return target


def _run_tests(root: Path) -> tuple[bool, str]:
    """Whether they pass, and unittest's last line."""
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
