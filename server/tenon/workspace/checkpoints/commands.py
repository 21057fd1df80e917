"""Works out which changes to files were a command's own doing."""

import asyncio
import contextlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

import filelock

from tenon.config.places import make_private_dir
from tenon.workspace.checkpoints.birth import birth_time
from tenon.workspace.checkpoints.changes import FileChange, Version
from tenon.workspace.checkpoints.journals import Journal, Notes, new_journal, open_journals
from tenon.workspace.checkpoints.others import note_writes
from tenon.workspace.checkpoints.store import Store
from tenon.workspace.checkpoints.trees import Tree, Trees

_HEAD_START = 1.0  # seconds that a turn's first request has the machine to itself


@dataclass(frozen=True)
class Watch:
    """The workspace as a command found it."""

    tree: Tree
    journal: str  # the name of the file in which others note their writes meanwhile
    started: int  # by the file system's clock, in nanoseconds
    death_mark: str  # the name of the file whose time says when the command ended


@dataclass(frozen=True)
class Effects:
    changes: list[FileChange] = field(default_factory=list)
    uncovered: list[str] = field(default_factory=list)  # changed, but beyond undo
    doubtful: list[str] = field(default_factory=list)  # changed, but perhaps by someone else


@dataclass(frozen=True)
class _Evidence:
    root: Path
    started: int
    ended: int | None  # None while the command goes on in the background
    overlaps: dict[Journal, int]  # other commands that still run, with their starts
    afterwards: bool  # time has passed since the end
    used_up: bool  # a file that no checkpoint holds has gone, perhaps into a new one

    def touched(self, name: str) -> int:
        """For a file that is gone, when its folder last changed."""
        path = self.root / name
        for place in (path, *path.parents):
            with contextlib.suppress(OSError):
                status = place.lstat()
                return max(status.st_ctime_ns, status.st_mtime_ns if os.name == "nt" else 0)
        return 0

    def is_later(self, change: FileChange) -> bool:
        """A folder's time says too little to doubt a deletion within the moment after a command."""
        if self.ended is None or not (change.after or self.afterwards):
            return False
        return self.touched(change.path) > self.ended

    def sharers(self, change: FileChange) -> list[Journal]:
        """The commands that may have made this change just as well."""
        return [
            journal
            for journal, started in self.overlaps.items()
            if journal.covers(self.root / change.path) and self.touched(change.path) >= started
        ]

    def is_moved_in(self, change: FileChange) -> bool:
        """Whether its bytes seem older than the command."""
        if self.used_up and change.before is None:
            return True
        path = self.root / change.path
        try:
            born, written = birth_time(path), path.lstat().st_mtime_ns
        except OSError:
            return False
        if born is not None and born >= self.started:
            return False
        return written < self.started or (born is not None and change.before is None)


class CommandWatcher:
    def __init__(self, store: Store, death_mark: Path) -> None:
        self._store = store
        self._trees = Trees(store)
        self._death_mark = death_mark
        self._locks: dict[str, filelock.BaseFileLock] = {}  # by journal
        self._ahead: asyncio.Task[None] | None = None

    def record_ahead(self) -> None:
        """Records a repository once while the model thinks, so that the first command need not wait."""

        async def record() -> None:
            await asyncio.sleep(_HEAD_START)
            await self._trees.record_ahead()

        if self._ahead is None and (self._store.root / ".git").exists():
            self._ahead = asyncio.create_task(record())

    async def close(self) -> None:
        if self._ahead:
            self._ahead.cancel()
            await asyncio.gather(self._ahead, return_exceptions=True)

    async def begin(self) -> Watch:
        open_journals()  # clears old ones away
        # The journal comes first, so that no write falls between it and the tree.
        journal = new_journal(self._store.root)
        make_private_dir(self._death_mark.parent)
        started = journal.running.stat().st_mtime_ns
        try:
            lock = self._locks[journal.name] = journal.lock()
            await asyncio.to_thread(lock.acquire, blocking=True)  # Another Tenon may be probing it.
            return Watch(await self._trees.record(), journal.name, started, self._death_mark.name)
        except BaseException:
            self._close(journal)
            raise

    def time_of_end(self, watch: Watch) -> int:
        """Without the mark nothing shows that a change came before the end, so all is in doubt."""
        try:
            return max(self._death_mark.with_name(watch.death_mark).stat().st_mtime_ns, watch.started - 1)
        except FileNotFoundError:
            return watch.started - 1

    async def finish(
        self, watch: Watch, ended: int | None, *, afterwards: bool = False, named: Sequence[Path] = ()
    ) -> Effects:
        """`afterwards` is for a command whose effects could not be recorded as it ended.

        `named` are the files that its line named and that existed before it.
        """
        root = self._store.root
        journal = Journal(root, watch.journal)
        try:
            after = await self._trees.record()
            changes = await self._trees.changes_between(watch.tree, after)
            # Before the journal is read: a command that ends meanwhile has then written to it.
            overlaps = {} if afterwards or not changes else _overlaps(journal)
            gone = {path for path in named if not os.path.lexists(path)}
            used_up = bool(gone and gone - {root / one.path for one in changes})
            evidence = _Evidence(root, watch.started, ended, overlaps, afterwards, used_up)
            skipped = watch.tree.skipped.keys() | after.skipped.keys()
            effects = await self._attribute(
                watch, [one for one in changes if one.path not in skipped], journal.read(), evidence
            )
            effects.uncovered.extend(
                name for name in skipped if watch.tree.skipped.get(name) != after.skipped.get(name)
            )
            if not afterwards:
                await note_writes(
                    self._store, [(root / one.path, one.after) for one in effects.changes], but=journal
                )
            return effects
        finally:
            self._close(journal)

    async def _attribute(
        self, watch: Watch, changes: list[FileChange], notes: Notes, evidence: _Evidence
    ) -> Effects:
        effects, unveiled = Effects(), await self._unveiled(watch, changes)
        vanished = {change.before.blob for change in changes if change.before}
        known: set[str] | None = None
        for number, change in enumerate(changes, 1):
            if number % 100 == 0:
                await asyncio.sleep(0)  # A command may have written 100,000 files.
            if notes.explain(change):
                continue
            if written := notes.by_name.get(change.path):
                mode = change.before or change.after
                change = replace(
                    change, before=Version(written[-1], mode.mode) if written[-1] and mode else None
                )
            is_new = change.after is not None and change.after.blob not in vanished
            if is_new and change.before is None and evidence.touched(change.path) < watch.started:
                continue  # It did not move with its folder, so it is only no longer ignored.
            sharers = evidence.sharers(change)
            for other in sharers:
                other.mark(evidence.root / change.path, "doubt")
            is_foreign = False
            if change.after and is_new and evidence.is_moved_in(change):
                known = known or await self._trees.blobs_in(watch.tree)
                is_foreign = change.after.blob not in known  # Undo would destroy its only copy.
            if change.path in unveiled or (evidence.is_later(change) and not evidence.afterwards):
                effects.uncovered.append(change.path)
            elif sharers or is_foreign or evidence.is_later(change) or notes.has(change.path, "doubt"):
                effects.doubtful.append(change.path)
            else:
                effects.changes.append(change)
        return effects

    def _close(self, journal: Journal) -> None:
        journal.end()
        if lock := self._locks.pop(journal.name, None):
            lock.release()

    async def _unveiled(self, watch: Watch, changes: list[FileChange]) -> set[str]:
        """Files that look new but were ignored before. They may be the user's, so undo leaves them."""
        new = [change.path for change in changes if change.before is None]
        if new and any(one.before and PurePosixPath(one.path).name == ".gitignore" for one in changes):
            return await self._trees.ignored_in(watch.tree, new)
        return set()


def _overlaps(own: Journal) -> dict[Journal, int]:
    found = {}
    for other in open_journals():
        with contextlib.suppress(OSError):
            if other != own and other.is_alive():
                found[other] = other.sign.stat().st_mtime_ns
    return found
