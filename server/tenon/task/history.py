"""A folder's stored tasks."""

import contextlib
import json
import mmap
import re
import secrets
from pathlib import Path

from tenon.config.directories import project_dir
from tenon.core.errors import UsageError
from tenon.core.reports import Status, TaskSummary
from tenon.text.display import one_line

_ENDINGS: dict[str, Status] = {"done": "done", "cancelled": "stopped", "limit": "stopped"}


class TaskHistory:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._folder = project_dir(root) / "tasks"

    def new_log(self) -> Path:
        return self._folder / f"{secrets.token_hex(4)}.jsonl"

    def subagent_log(self, task_id: str) -> Path:
        return self._folder / "subagents" / f"{task_id}.jsonl"

    def logs(self) -> list[Path]:
        """Newest first."""
        found = [(path.stat(), path) for path in self._folder.glob("*.jsonl")]
        return [
            path for status, path in sorted(found, key=lambda pair: -pair[0].st_mtime_ns) if status.st_size
        ]

    def find(self, task_id: str | None) -> Path:
        """By id, or by enough of its start; the newest for None or "last"."""
        if task_id and re.fullmatch("[0-9a-f]{8}", task_id):
            for log in (self._folder / f"{task_id}.jsonl", self.subagent_log(task_id)):
                with contextlib.suppress(OSError):
                    if log.stat().st_size:
                        return log
        logs = self.logs()
        if task_id in (None, "last"):
            if not logs:
                raise UsageError(f"There is no task in {self._root} yet. Start one with `tenon run TASK`.")
            return logs[0]
        matches = [path for path in logs if task_id and path.stem.startswith(task_id)]
        if len(matches) != 1:
            which = "More than one task" if matches else "No task"
            raise UsageError(
                f"{which} in {self._root} has the id `{one_line(task_id or '')}`. `tenon tasks` lists them."
            )
        return matches[0]

    def summaries(self) -> list[TaskSummary]:
        """All that runs counts as elsewhere. It reads each log's first line and its last turn's end."""
        return [
            TaskSummary(
                path.stem,
                one_line(_title(path)),
                path.stat().st_mtime,
                status,
                status in ("running", "waiting"),
            )
            for path in self.logs()
            for status in [_status(path)]
        ]


def folder_of(log: Path) -> Path | None:
    """Return the folder that a stored task works in, unless that is its project's own."""
    try:
        with log.open("rb") as file:
            folder = json.loads(file.readline())["folder"]
        return Path(folder) if folder else None
    except (OSError, ValueError, LookupError, TypeError):
        return None


def is_held(log: Path) -> bool:
    import filelock

    try:
        with filelock.FileLock(log.with_suffix(".lock"), blocking=False):
            return False
    except OSError as error:
        return isinstance(error, filelock.Timeout)


def mark_waiting(log: Path, *, waiting: bool) -> None:
    """For other Tenons' lists. An approval is not in the log until it is settled."""
    with contextlib.suppress(OSError):
        log.with_suffix(".waiting").touch() if waiting else log.with_suffix(".waiting").unlink()


def _status(log: Path) -> Status:
    try:
        with log.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            start = data.rfind(b'"type":"turn_started"}\n')
            if (end := data.rfind(b'"type":"turn_ended"}\n', max(start, 0))) >= 0:
                outcome = json.loads(data[data.rfind(b"\n", 0, end) + 1 : data.find(b"\n", end)])["outcome"]
                return _ENDINGS.get(outcome, "failed")
    except (OSError, ValueError, LookupError):
        return "failed"
    if not is_held(log):
        return "interrupted"
    return "waiting" if log.with_suffix(".waiting").exists() else "running"


def _title(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return str(json.loads(file.readline())["title"])
    except (ValueError, LookupError, TypeError):
        return "(damaged)"
