"""A folder's stored tasks."""

import contextlib
import glob
import json
import mmap
import os
import re
import secrets
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from tenon.config.directories import data_dir, project_dir
from tenon.core.errors import UsageError
from tenon.core.reports import Status, TaskSummary
from tenon.text.display import one_line

_STATUS_BY_OUTCOME: dict[str, Status] = {"done": "done", "cancelled": "stopped", "limit": "stopped"}


class TaskPlace(NamedTuple):
    root: str = ""  # of its project
    folder: str = ""  # empty unless it works in a worktree
    parent: str = ""  # the id of the task that it is a subagent of


class TaskHistory:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._folder = project_dir(root) / "tasks"

    def require_project(self) -> None:
        """Refuse a folder in a worktree. Tasks that began there would be out of the project's sight."""
        for home in (self._root, *self._root.parents):
            if home.parent.name == "worktrees" and home.is_relative_to(data_dir()):
                history = home.parent.with_name("tasks")
                logs = history.glob(f"**/{glob.escape(home.name)}.jsonl")
                project = next((place_of(log).root for log in logs), "the project's own folder")
                raise UsageError(
                    f"This folder is in the worktree of task {home.name}. Use Tenon in {project}."
                )

    def new_log(self) -> Path:
        return self.log(secrets.token_hex(4))

    def log(self, task_id: str) -> Path:
        return self._folder / f"{task_id}.jsonl"

    def subagent_log(self, task_id: str) -> Path:
        return self._folder / "subagents" / f"{task_id}.jsonl"

    def all_logs(self) -> list[Path]:
        """Return the logs of all tasks and subagents, in no order."""
        return list(self._folder.glob("**/*.jsonl"))

    def logs(self) -> list[Path]:
        """Return the logs that are not empty, newest first."""
        stats = {path: path.stat() for path in self._folder.glob("*.jsonl")}
        logs = [path for path, stat in stats.items() if stat.st_size]
        return sorted(logs, key=lambda path: -stats[path].st_mtime_ns)

    def find(self, task_id: str | None) -> Path:
        """Return the log with this id, or with enough of its start. None and "last" mean the newest."""
        whole_id = task_id if task_id and re.fullmatch("[0-9a-f]{8}", task_id) else None
        if whole_id:
            for log in (self.log(whole_id), self.subagent_log(whole_id)):
                with contextlib.suppress(OSError):
                    if log.stat().st_size:
                        return log
        logs = self.logs()
        if task_id in (None, "last"):
            if not logs:
                raise UsageError(
                    f"There is no task in {self._root} yet. "
                    "Start one with `tenon run TASK` (`/new TASK` in a chat)."
                )
            return logs[0]
        matches = [path for path in logs if task_id and path.stem.startswith(task_id)]
        if whole_id and not matches:
            for folder in self._root.parents:
                if TaskHistory(folder).log(whole_id).exists():
                    raise UsageError(f"Task {task_id} belongs to {folder}. Run the command in that folder.")
        if len(matches) != 1:
            which = "More than one task" if matches else "No task"
            raise UsageError(
                f"{which} in {self._root} has the id `{one_line(task_id or '')}`. `tenon tasks` lists them."
            )
        return matches[0]

    def summaries(self) -> list[TaskSummary]:
        """Return a summary of each task, newest first. Every task that runs counts as running elsewhere.

        This reads only the first line of each log and the end of its last turn.
        """
        kept = self._kept_subagents()
        summaries = []
        for log in self.logs():
            summaries += [_summary(log), *kept.pop(log.stem, [])]
        return [*summaries, *chain.from_iterable(kept.values())]

    def _kept_subagents(self) -> dict[str, list[TaskSummary]]:
        """Return the subagents that have ended with unmerged work, by the id of their parent."""
        kept = defaultdict(list)
        for marker in self._folder.glob("subagents/*.unmerged"):
            log = marker.with_suffix(".jsonl")
            if log.exists() and not is_held(log):
                summary = _summary(log)
                kept[place_of(log).parent].append(replace(summary, title=f"Subagent: {summary.title}"))
        return kept

    def unseen(self) -> list[TaskSummary]:
        """Return the tasks whose last turn ended with nobody looking, oldest first."""
        summaries = []
        for marker in self._folder.glob("*.unseen"):
            with contextlib.suppress(OSError):  # The user may have deleted the log.
                summaries.append(_summary(marker.with_suffix(".jsonl")))
        unseen = [summary for summary in summaries if summary.unseen]
        return sorted(unseen, key=lambda summary: summary.updated)

    def mark_unseen(self, task_id: str, *, unseen: bool) -> None:
        _set_marker(self._folder / f"{task_id}.unseen", exists=unseen)


def place_of(log: Path) -> TaskPlace:
    """Return what a log's header says of where its task works. A damaged one says nothing."""
    try:
        header = _read_header(log)
        return TaskPlace(header["root"], header.get("folder", ""), header.get("parent", ""))
    except (OSError, ValueError, LookupError, TypeError):
        return TaskPlace()


def is_unmerged(log: Path) -> bool:
    return log.with_suffix(".unmerged").exists()


def mark_unmerged(log: Path, *, unmerged: bool, conflicts: Sequence[str] = ()) -> None:
    marker = log.with_suffix(".unmerged")
    with contextlib.suppress(OSError):
        if unmerged:
            marker.write_text(json.dumps({"version": 1, "conflicts": conflicts}))
        else:
            marker.unlink()


def _conflicts(log: Path) -> tuple[str, ...]:
    try:
        return tuple(map(str, json.loads(log.with_suffix(".unmerged").read_text())["conflicts"]))
    except (OSError, ValueError, LookupError, TypeError):
        return ()


def is_held(log: Path) -> bool:
    """Tell whether some Tenon has locked the log for writing."""
    import filelock

    try:
        with filelock.FileLock(log.with_suffix(".lock"), blocking=False):
            return False
    except OSError as error:
        return isinstance(error, filelock.Timeout)


def mark_waiting(log: Path, *, waiting: bool) -> None:
    """Show other processes whether the task waits for its user. An approval is logged only once settled."""
    _set_marker(log.with_suffix(".waiting"), exists=waiting)


@contextlib.contextmanager
def keeping_its_place(log: Path) -> Iterator[None]:
    """Let the body write to a log without making it the newest, which commands without an id act on."""
    before = log.stat()
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            os.utime(log, ns=(before.st_atime_ns, before.st_mtime_ns))


def _set_marker(marker: Path, *, exists: bool) -> None:
    with contextlib.suppress(OSError):
        if exists:
            marker.touch()
        else:
            marker.unlink()


def _summary(log: Path) -> TaskSummary:
    status = _status(log)
    is_running = status in ("running", "waiting")
    is_unseen = not is_running and log.with_suffix(".unseen").exists()
    return TaskSummary(
        log.stem,
        one_line(_title(log)),
        log.stat().st_mtime,
        status,
        is_running,
        is_unseen,
        worktree=bool(place_of(log).folder),
        unmerged=is_unmerged(log),
        conflicts=_conflicts(log),
    )


def _status(log: Path) -> Status:
    ending = _ending(log)
    if ending:
        return ending
    if is_held(log):
        return "waiting" if log.with_suffix(".waiting").exists() else "running"
    # The turn may have ended between the two looks.
    return _ending(log) or "interrupted"


def _ending(log: Path) -> Status | None:
    """Return how the last turn ended, or None if the log has no end for it."""
    try:
        with log.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            turn_start = data.rfind(b'"type":"turn_started"}\n')
            turn_end = data.rfind(b'"type":"turn_ended"}\n', max(turn_start, 0))
            if turn_end >= 0:
                line_start = data.rfind(b"\n", 0, turn_end) + 1
                line_end = data.find(b"\n", turn_end)
                ending = json.loads(data[line_start:line_end])
                outcome = ending["outcome"]
                if outcome == "done" and any(
                    check["status"] == "failed" for check in ending.get("checks", ())
                ):
                    return "failed"
                return _STATUS_BY_OUTCOME.get(outcome, "failed")
    except (OSError, ValueError, LookupError):
        return "failed"
    return None


def _read_header(log: Path) -> Any:
    with log.open("rb") as file:
        return json.loads(file.readline())


def given_title(log: Path) -> str:
    """Return the title that the user gave the task, if any. It lies beside the log, so lists stay quick."""
    try:
        return log.with_suffix(".title").read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""


def give_title(log: Path, title: str) -> None:
    log.with_suffix(".title").write_text(title, encoding="utf-8", errors="replace")


def _title(path: Path) -> str:
    try:
        return given_title(path) or str(_read_header(path)["title"])
    except (ValueError, LookupError, TypeError):
        return "(damaged)"
