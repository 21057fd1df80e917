"""Gets a worktree ready for tools: waits for its files, runs `worktree_setup`, and says what it lacks."""

import asyncio
import contextlib
import secrets
import shutil
from pathlib import Path

from tenon.config.directories import make_private_dir
from tenon.config.store import load_store, save_store
from tenon.context.customizations.discovery import find
from tenon.core.cancellation import uninterrupted
from tenon.core.errors import ToolError
from tenon.core.events import Notice, ToolFinished, ToolStarted
from tenon.core.messages import Text
from tenon.core.results import ToolOutcome
from tenon.task.history import mark_unmerged
from tenon.task.records import CallsPaused, SentToModel
from tenon.text.display import literal, one_line
from tenon.tools.actions.command_output import command_result, stream_output
from tenon.tools.actions.launcher import Launcher
from tenon.workspace.bounds import Bounds
from tenon.workspace.checkpoints.command_line_files import CommandLineFiles
from tenon.workspace.sandbox.editable_installs import imports_from_project
from tenon.workspace.sandbox.worktree_access import mount_of
from tenon.workspace.worktrees.worktree import Worktree

_REPORT = "setup-report.txt"  # It goes with the worktree, and shows that the setup is over.
_WORK_BEFORE = "work-before-setup.json"  # It exists while the command runs, and after a crash.
_TIMEOUT = 1800.0  # seconds
_OUTPUT_BUDGET = 4000  # characters
_LINES_OF_FAILURE = 5
_MOST_NAMED = 12
HOW_TO_FILL = "To have them, name them in .worktreeinclude, or set `worktree_setup`."
_MADE_AGAIN = (
    "Your worktree has been made again from the user's present files. Of your earlier changes it has only "
    "those that they kept, so read a file again before you rely on it."
)


class WorktreeSetup:
    """Readies the worktree for one turn. It does nothing in a task that has no worktree of its own."""

    def __init__(self, launcher: Launcher) -> None:
        self._launcher = launcher
        self._task = launcher.task
        self._is_done = False
        self._is_mounted = bool(launcher.sandbox and launcher.sandbox.mounts)  # at the project's path

    async def begin(self, *, is_needed_now: bool) -> None:
        """Tell the user of a new worktree. Usually the first request can go out before it is ready."""
        task = self._task
        if task.worktree is None:
            return
        task.workspace.setup_report = ""
        if task.checkout:
            folder = one_line(str(task.workspace.root), 1000)
            task.announce(Notice(f"Working in a new worktree, {folder}.", "info"))
            task.has_started = False  # What SessionStart hooks installed has gone with the old worktree.
            if task.state.call_ids:
                task.append(SentToModel((Text(_MADE_AGAIN),), keep=True))
        else:
            with contextlib.suppress(FileNotFoundError):
                task.workspace.setup_report = (task.worktree.private / _REPORT).read_text("utf-8")
        await self._check_imports()
        # The project can stand in for a task's worktree, but a subagent's may be the copy of another.
        if is_needed_now or task.parent:
            await self.finish()

    async def finish(self) -> None:
        """Return once tools can run. A setup that was cut short is run again in the next turn."""
        task = self._task
        if self._is_done or task.worktree is None:
            return
        if not (task.worktree.private / _REPORT).exists():
            task.append(CallsPaused(True))  # If the turn ends here, none of its calls has run.
            await self._set_up(task.worktree)
            task.append(CallsPaused(False))
        # After a crash, nobody could say that there is work. The turn's end corrects this.
        mark_unmerged(task.log_path, unmerged=True)
        self._is_done = True

    async def _set_up(self, worktree: Worktree) -> None:
        task = self._task
        if task.checkout:
            await task.checkout
            task.checkout = None
            await task.restore_seen()
        await asyncio.to_thread(_copy_ignored_instructions, self._launcher.bounds)
        parts = []
        if self._launcher.settings.worktree_setup.strip():
            parts.append(await self._run_setup(worktree))
        await worktree.mark_set_up()

        await self._check_imports()
        missing = await asyncio.to_thread(describe_missing, worktree, self._is_mounted)
        if missing:
            task.announce(Notice(f"{missing} {HOW_TO_FILL}", "info"))
            parts.append(missing)
        report = task.redactor.hide("\n".join(parts))
        (make_private_dir(worktree.private) / _REPORT).write_text(report, "utf-8", "replace")
        task.workspace.setup_report = report

    async def _check_imports(self) -> None:
        """Tell the model and the user if commands would run the project's code instead of the worktree's."""
        workspace = self._task.workspace
        warning = ""
        if not self._is_mounted:
            warning = await asyncio.to_thread(imports_from_project, self._launcher.bounds)
        if warning and warning != workspace.import_warning:
            self._task.announce(Notice(warning))
        workspace.import_warning = warning

    async def _run_setup(self, worktree: Worktree) -> str:
        """Run the command, and return what the model is to hear of it."""
        task = self._task
        line = self._launcher.settings.worktree_setup
        work = await _work_before_setup(worktree)
        try:
            result = await run_setup(self._launcher)
        finally:
            await uninterrupted(_note_output(worktree, but_for=work))
        if result.exit_code == 0:
            return f"Tenon has run the setup command `{line}`:\n{result.text}"
        failure = f"`worktree_setup` failed ({result.summary}). The task goes on without it."
        last_lines = map(one_line, result.output.splitlines()[-_LINES_OF_FAILURE:])
        task.announce(Notice("\n".join([failure, *last_lines])))
        return f"The setup command `{line}` failed, so what it installs may be missing:\n{result.text}"


async def run_setup(launcher: Launcher) -> ToolOutcome:
    """Run `worktree_setup` in the launcher's workspace, and show it as a call of its own."""
    task = launcher.task
    line = launcher.settings.worktree_setup
    call_id = f"setup-{secrets.token_hex(4)}"
    task.announce(ToolStarted(call_id, "worktree_setup", f"Set up the worktree: {literal(line)}", "command"))
    try:
        result = await _run_command(launcher, line, call_id)
    except ToolError as error:
        result = ToolOutcome(str(error), error.reason)
    has_worked = result.exit_code == 0
    task.announce(
        ToolFinished(call_id, has_worked, result.summary, output=result.output, exit_code=result.exit_code)
    )
    return result


async def _run_command(launcher: Launcher, line: str, call_id: str) -> ToolOutcome:
    sandboxed = None
    if launcher.sandbox:
        sandboxed = await launcher.prepare_sandbox(
            CommandLineFiles(), writes=True, waits=False, borrows=False
        )
    process = await launcher.start(line, sandboxed)
    try:
        exited = await stream_output(launcher.task, call_id, process, _TIMEOUT, "")
    finally:
        if process.exit_code is None:
            await uninterrupted(process.stop())
        if sandboxed:
            await uninterrupted(launcher.guard(sandboxed, process, ()))
    summary = f"exit code {process.exit_code}" if exited else f"timed out after {_TIMEOUT:g} s"
    return await command_result(launcher.task, process, f"{summary.capitalize()}.", summary, _OUTPUT_BUDGET)


async def _work_before_setup(worktree: Worktree) -> set[str]:
    """Return the files that are the task's work already, as they are after an undone merge."""
    path = make_private_dir(worktree.private) / _WORK_BEFORE
    if path.exists():
        return set(load_store(path)["names"])
    names = [change.name for change in await worktree.changes()]
    save_store(path, {"names": names})
    return set(names)


async def _note_output(worktree: Worktree, *, but_for: set[str]) -> None:
    """Keep what the setup wrote, such as a lock file, from being merged as the task's work."""
    written = [change for change in await worktree.changes() if change.name not in but_for]
    gone = dict.fromkeys(change.moved_from for change in written if change.moved_from)
    await worktree.note_setup_output(gone | {change.name: change.after for change in written})
    (worktree.private / _WORK_BEFORE).unlink()


def _copy_ignored_instructions(bounds: Bounds) -> None:
    """Bring the rules and skills that git ignores, since the model is told to read them by their names."""
    for file in (*find("rule", bounds.original), *find("skill", bounds.original)):
        source = file.path.parent if file.is_skill else file.path
        target = bounds.in_worktree(source)
        if file.problem or target.exists() or not _is_inside(target, bounds.project[0]):
            continue
        with contextlib.suppress(OSError):  # The model hears of it if it reads the file.
            target.parent.mkdir(parents=True, exist_ok=True)
            if file.is_skill:
                shutil.copytree(source, target, symlinks=True)
            else:
                shutil.copy(source, target)


def _is_inside(path: Path, folder: Path) -> bool:
    return path.resolve().is_relative_to(folder)


def describe_missing(worktree: Worktree, is_mounted: bool) -> str:
    borrowed = [worktree.top / name for name in mount_of(worktree, ()).borrowed] if is_mounted else []
    absent = [name for name in worktree.missing if _is_absent(worktree.folder / name)]
    names = [one_line(name) for name in absent if worktree.folder / name not in borrowed]
    if not names:
        return ""
    listed = ", ".join(names[:_MOST_NAMED])
    if len(names) > _MOST_NAMED:
        listed += f" and {len(names) - _MOST_NAMED} more"
    return f"The worktree lacks these files of the project: {listed}."


def _is_absent(path: Path) -> bool:
    """Tell whether nothing is there. The sandbox leaves an empty folder where it has shown the user's."""
    return not any(path.iterdir()) if path.is_dir() else not path.exists()
