"""Tells the model where the repository stands, and later only what has changed."""

import asyncio
import json
import posixpath
import time
from collections.abc import Sequence

from tenon.context.sections import Sections
from tenon.task.task import Task
from tenon.text.display import one_line
from tenon.workspace.bounds import Bounds
from tenon.workspace.git_status import GitReader, Head, StatusEntry

_MOST_FILES = 20
_MOST_LOOKED_AT = 200  # files, since thousands may be secret
_LONGEST_WAIT = 1.0  # seconds; git usually answers in a hundredth
_SMALL_INDEX = 300_000  # bytes, or about 3,000 files
_REST = 10.0  # seconds between two looks for files that others have changed
_COMMITS_KEY = "git commits"
_FILES_KEY = "git files"
_MORE = ""  # stands in place of a name, for the row that counts the files left out


class GitNews:
    """Git runs beside the turn. An answer that is not there in time goes with a later step."""

    def __init__(self, task: Task, bounds: Bounds) -> None:
        self._task = task
        self._bounds = bounds
        self._reader: GitReader | None = None
        self._stamp: object = None
        self._asked_at = 0.0
        self._deadline = 0.0
        self._first_request_is_ready = asyncio.Event()
        self._head: asyncio.Task[Head | None] | None = None
        self._status: asyncio.Task[list[StatusEntry] | None] | None = None

    def ask(self, *, anew: bool = False) -> None:
        """Start git if its own files have changed, or if the last answer is old."""
        task = self._task
        if task.role:
            return
        # A worktree that is still being made will be a copy of the project.
        reader = GitReader.around(task.workspace.project_root if task.checkout else task.workspace.root)
        if reader is None:
            return
        stamp = reader.stamp()
        now = time.monotonic()
        if stamp != self._stamp or (anew and not (self._head and self._status)):
            self.cancel()
            self._head = asyncio.create_task(reader.head())
            self._deadline = now + _LONGEST_WAIT
        elif self._status or now < self._asked_at + _REST:
            return
        self._status = asyncio.create_task(self._read_status(reader))
        self._reader = reader
        self._stamp = stamp
        self._asked_at = now

    def cancel(self) -> None:
        for job in (self._head, self._status):
            if job:
                job.cancel()

    async def add_to(self, sections: Sections) -> None:
        reader = self._reader
        if reader is None:
            return
        # Only the list of files takes longer in a large repository, so there it is never waited for.
        wanted = [self._head, self._status] if _is_small(reader) else [self._head]
        running = [job for job in wanted if job and not job.done()]
        time_left = self._deadline - time.monotonic()
        if running and time_left > 0:
            await asyncio.wait(running, timeout=time_left)
        self._deadline = 0.0
        self._first_request_is_ready.set()

        if self._head and self._head.done():
            head = self._head.result()
            self._head = None
            if head:
                self._add_head(sections, head)
        if self._status and self._status.done():
            entries = self._status.result()
            self._status = None
            if entries is not None:
                self._add_files(sections, reader, entries)

    async def _read_status(self, reader: GitReader) -> list[StatusEntry] | None:
        if _is_small(reader):
            return await reader.status()
        # Git would take the processors from the work on that request, and from the steps after it.
        await self._first_request_is_ready.wait()
        return await reader.status(on_one_core=True)

    def _add_head(self, sections: Sections, head: Head) -> None:
        state = self._printable(head.branch) or "(detached HEAD)"
        if not head.commits:
            state += ", with no commit yet"
        if head.operation:
            state += f", in the middle of a {head.operation}"
        sections.add_if_changed("Git Branch", state)

        ids = [commit.partition(" ")[0] for commit in head.commits]
        known_ids = sections.recall(_COMMITS_KEY).split()
        if ids == known_ids:
            return
        sections.digests[_COMMITS_KEY] = " ".join(ids)
        rows = [self._printable(commit) for commit in head.commits]
        if known_ids and known_ids[0] in ids:
            sections.add("New Commits", "\n".join(rows[: ids.index(known_ids[0])]))
        else:
            sections.add("Last Commits", "\n".join(rows))

    def _add_files(self, sections: Sections, reader: GitReader, entries: list[StatusEntry]) -> None:
        stored = sections.recall(_FILES_KEY)
        edited = self._edited_names(reader)
        others = [entry for entry in entries if entry.is_conflict or entry.name not in edited]
        rows = self._rows(reader, others)
        known: dict[str, str] = json.loads(stored or "{}")
        known = {name: row for name, row in known.items() if name in rows or name not in edited}
        if stored and rows == known:
            return
        sections.digests[_FILES_KEY] = json.dumps(rows)
        if not stored or _MORE in rows or _MORE in known:
            # Between two lists that were cut, a file may only seem to have come or gone.
            listing = "\n".join(self._rows(reader, entries).values())
            sections.add("Uncommitted", listing or "(nothing)")
            return
        new_rows = [row for name, row in rows.items() if known.get(name) != row]
        sections.add("Newly Uncommitted", "\n".join(new_rows))
        gone_rows = [row for name, row in known.items() if name not in rows]
        sections.add("No Longer Uncommitted", "\n".join(gone_rows))

    def _edited_names(self, reader: GitReader) -> set[str]:
        """Return git's names for the files that the model edited itself, and for their folders."""
        names = set()
        for records in self._task.state.ledger.changed.values():
            edits = [record for record in records if not record.journal]
            for change in (change for edit in edits for change in edit.changes):
                for name in filter(None, [change.path, change.moved_from]):
                    path = reader.folder / name
                    if path.is_relative_to(reader.top):
                        from_top = path.relative_to(reader.top)
                        names.add(from_top.as_posix())
                        names.update(f"{parent.as_posix()}/" for parent in from_top.parents)
        return names

    def _rows(self, reader: GitReader, entries: Sequence[StatusEntry]) -> dict[str, str]:
        """Return the rows of the first files by their names, with conflicts first and no secret file."""
        bounds = self._bounds if reader.folder == self._task.workspace.root else self._bounds.original
        folder = reader.folder.relative_to(reader.top).as_posix()

        def label(name: str) -> str:
            ending = "/" if name.endswith("/") else ""
            return self._printable(posixpath.relpath(f"/{name}", f"/{folder}") + ending)

        rows: dict[str, str] = {}
        for entry in sorted(entries, key=lambda entry: not entry.is_conflict)[:_MOST_LOOKED_AT]:
            if len(rows) == _MOST_FILES:
                break
            names = dict.fromkeys([entry.old_name, entry.name])
            if not any(bounds.is_secret(reader.top / name) for name in names):
                rows[self._task.redactor.hide(entry.name)] = f"{entry.code} {' -> '.join(map(label, names))}"
        if len(rows) == _MOST_FILES < len(entries) or len(entries) > _MOST_LOOKED_AT:
            rows[_MORE] = f"(and {len(entries) - len(rows):,} more)"
        return rows

    def _printable(self, text: str) -> str:
        return one_line(self._task.redactor.hide(text), 160)


def _is_small(reader: GitReader) -> bool:
    return reader.index_size() < _SMALL_INDEX
