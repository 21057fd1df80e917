"""Records the workspace's folders around a command, and works out what the command changed."""

import asyncio
import contextlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import filelock

from tenon.config.directories import make_private_dir, project_folders
from tenon.workspace.checkpoints.attribution import ChangeAttribution, is_brief
from tenon.workspace.checkpoints.changes import GIT_DATA, FileChange, FileVersion, GitChange
from tenon.workspace.checkpoints.command_line_files import CommandLineFiles
from tenon.workspace.checkpoints.concurrent_writes import note_writes
from tenon.workspace.checkpoints.git_state import GitState, Repository
from tenon.workspace.checkpoints.journals import Journal, JournalEntries, new_journal, open_journals
from tenon.workspace.checkpoints.new_files import is_cache
from tenon.workspace.checkpoints.store import CheckpointStore
from tenon.workspace.checkpoints.trees import TreeRecorder, TreeSnapshot
from tenon.workspace.search.git_queries import ignored_within, in_repository

_HEAD_START = 1.0  # seconds that a turn's first request has the machine to itself


@dataclass(frozen=True)
class FolderBaseline:
    """One folder as a command found it."""

    tree: TreeSnapshot
    journal: str  # the name of the file in which others note their writes meanwhile
    started: int  # by the file system's clock, in nanoseconds
    death_mark: str  # the name of the exit marker, the file whose time says when the command ended
    folder: str  # its path, unless it is the task's own
    git: str  # the blob of its repository's state
    written: tuple[str, ...]  # the files that the command line says it writes
    changes_git: bool  # by what the command line says


@dataclass(frozen=True)
class ConcurrentSave:
    """A file that the user saved during a command."""

    earlier: FileVersion | None  # as the command found it; None if that is also how it left it
    saved: FileVersion
    command_ended: int


@dataclass(frozen=True)
class CommandEffects:
    changes: list[FileChange] = field(default_factory=list)
    uncovered: list[str] = field(default_factory=list)  # changed, but beyond undo
    saves: dict[Path, ConcurrentSave] = field(default_factory=dict)


class FolderWatcher:
    """What it gives names files as this folder does, and its versions are in this folder's store."""

    def __init__(self, store: CheckpointStore) -> None:
        self.store = store
        self.repository = Repository(store.root)
        self.trees = TreeRecorder(store, self.repository)
        self._locks: dict[str, filelock.BaseFileLock] = {}  # by journal
        self._stored_state: tuple[GitState | None, str] = (None, "")

    async def begin(self, exit_marker: str, named: CommandLineFiles) -> FolderBaseline:
        root = self.store.root
        # The journal comes first, so that no write falls between it and the tree.
        journal = new_journal(root)
        try:
            lock = self._locks[journal.name] = journal.lock()
            await asyncio.to_thread(lock.acquire, blocking=True)  # Another Tenon may be probing it.
            tree = await self.trees.record()
            git = await self._git_state()
            os.utime(journal.running)
            started = journal.running.stat().st_mtime_ns
        except BaseException:
            self.close_journal(journal.name)
            raise
        inside = (path for path in named.written if root in path.parents)
        written = tuple(sorted(path.relative_to(root).as_posix() for path in inside))
        return FolderBaseline(tree, journal.name, started, exit_marker, "", git, written, named.changes_git)

    async def finish(
        self, watch: FolderBaseline, ended: int, *, afterwards: bool, gone: Sequence[Path]
    ) -> CommandEffects:
        """`afterwards` says that time has passed since the end. `gone` are named files that have vanished."""
        root = self.store.root
        journal = Journal(root, watch.journal)
        try:
            after = await self.trees.record()
            changes = await self.trees.changes_between(watch.tree, after)
            # This comes before the journal is read: a command that ends meanwhile has then written to it.
            overlaps = {} if afterwards or not changes else _overlaps(journal)
            evidence = ChangeAttribution(
                root, watch.started, ended, {root / name for name in watch.written}, overlaps
            )
            notes = journal.read()
            effects = CommandEffects(uncovered=watch.tree.lost_in(after, changes, root))
            effects.saves.update(_saves(root, changes, notes, ended))
            changes = [change for change in changes if watch.tree.covers(change, after)]
            recorded = {root / change.path for change in changes}
            # A file that no checkpoint holds may live on in a new one, as after `gzip`.
            huge_are_there = all(os.path.lexists(root / name) for name in watch.tree.skipped)
            has_lost = not (recorded.issuperset(gone) and huge_are_there)
            effects.changes.extend(await self._attribute(watch, changes, notes, evidence, has_lost))
            if not afterwards:
                own = [
                    (root / change.path, change.after) for change in effects.changes if not change.doubtful
                ]
                await note_writes(self.store, own, but=journal)
                await self._add_git_change(watch, evidence, effects.changes)
                if watch.git and not in_repository(root):
                    effects.uncovered.append(GIT_DATA)
            return effects
        finally:
            self.close_journal(watch.journal)

    def close_journal(self, name: str) -> None:
        Journal(self.store.root, name).end()
        if lock := self._locks.pop(name, None):
            lock.release()

    async def _attribute(
        self,
        watch: FolderBaseline,
        changes: list[FileChange],
        notes: JournalEntries,
        evidence: ChangeAttribution,
        has_lost: bool,
    ) -> list[FileChange]:
        found = []
        vanished = {change.before.blob for change in changes if change.before}
        known_blobs: set[str] | None = None
        for number, change in enumerate(changes, 1):
            if number % 100 == 0:
                await asyncio.sleep(0)  # A command may have written 100,000 files.
            if notes.explain(change):
                continue
            change = notes.since_last_write(change)
            if change.after is None:
                found.append(change)  # Bringing back a deleted file harms nobody.
                continue
            has_new_bytes = change.after.blob not in vanished
            if has_new_bytes and change.before is None and evidence.touched(change.path) < watch.started:
                continue  # It is older than the command, and only new to the store.
            sharers = evidence.sharers(change.path)
            for other in sharers:
                other.mark(evidence.root / change.path, "doubt")
            is_shared = bool(sharers) or notes.has(change.path, "doubt")
            is_own = evidence.is_the_commands(change.path, is_shared=is_shared)
            if (
                is_own
                and has_new_bytes
                and (evidence.is_moved_in(change) or (has_lost and not change.before))
            ):
                known_blobs = known_blobs or await self.trees.blobs_in(watch.tree)
                is_own = change.after.blob in known_blobs  # Otherwise undo would destroy its only copy.
            if is_own or not is_cache(change.path):
                found.append(replace(change, doubtful=not is_own))
        # A new ignored file, such as a test's log, is not worth a question.
        new = [change.path for change in found if change.doubtful and change.before is None]
        by_products = await ignored_within(evidence.root, new)
        return [change for change in found if change.path not in by_products]

    async def _add_git_change(
        self, watch: FolderBaseline, evidence: ChangeAttribution, changes: list[FileChange]
    ) -> None:
        blob = await self._git_state()
        after = self._stored_state[0]
        if not (watch.git and after) or blob == watch.git:
            return
        before = GitState.from_bytes(await self.store.git("cat-file", "blob", watch.git))
        if before.stands_as(after) and before.branches.keys() <= after.branches.keys():
            return
        has_moved = not replace(before, staged=after.staged).stands_as(after)
        is_switch = (before.branch, before.stashes) != (after.branch, after.stashes)
        may_reach_outside = is_switch and not os.path.lexists(self.store.root / GIT_DATA)
        kind: GitChange = "with files" if (changes and has_moved) or may_reach_outside else "alone"
        is_own = watch.changes_git or is_brief(evidence.ended - evidence.started)
        # A commit that the user made meanwhile is none of undo's business.
        if is_own or (changes and is_switch):
            versions = (FileVersion(watch.git, 0), FileVersion(blob, 0))
            changes.append(FileChange(GIT_DATA, *versions, doubtful=not is_own, git=kind))

    async def _git_state(self) -> str:
        state = await self.repository.state()
        if state != self._stored_state[0]:
            self._stored_state = (state, await self.store.put_bytes(state.to_bytes()) if state else "")
        return self._stored_state[1]


class CommandWatcher:
    """Watches every folder of the workspace, and gives their changes in the terms of the first."""

    def __init__(self, store: CheckpointStore, exit_marker: Path) -> None:
        self.other_folders: list[Path] = []
        self._store = store
        self._death_mark = exit_marker
        self._watchers = {"": FolderWatcher(store)}
        self._ahead: asyncio.Task[None] | None = None

    def record_ahead(self) -> None:
        """Record a repository once while the model thinks, so that the first command need not wait."""

        async def record() -> None:
            await asyncio.sleep(_HEAD_START)
            await self._watchers[""].trees.record_ahead()

        if self._ahead is None and (self._store.root / ".git").exists():
            self._ahead = asyncio.create_task(record())

    async def close(self) -> None:
        if self._ahead:
            self._ahead.cancel()
            await asyncio.gather(self._ahead, return_exceptions=True)

    def folders(self, *, whole_repository: bool) -> list[str]:
        """Return the folders to watch, with "" for the first. One inside another needs no watch."""
        root = self._store.root
        every = [project_folders(root)[0] if whole_repository else root, *self.other_folders]
        outermost = (folder for folder in dict.fromkeys(every) if set(folder.parents).isdisjoint(every))
        return ["" if folder == root else str(folder) for folder in outermost]

    def journal(self, folder: str, name: str) -> Journal:
        return Journal(Path(folder or self._store.root), name)

    async def begin(self, folder: str, named: CommandLineFiles) -> FolderBaseline:
        open_journals()  # This clears old ones away.
        make_private_dir(self._death_mark.parent)
        watch = await self._watcher(folder).begin(self._death_mark.name, named)
        return replace(watch, folder=folder)

    def abandon(self, watch: FolderBaseline) -> None:
        self._watcher(watch.folder).close_journal(watch.journal)

    def time_of_end(self, watch: FolderBaseline) -> int:
        """Without the mark nothing shows that a change came before the end, so all is in doubt."""
        try:
            return max(self._death_mark.with_name(watch.death_mark).stat().st_mtime_ns, watch.started - 1)
        except FileNotFoundError:
            return watch.started - 1

    async def finish(
        self, watch: FolderBaseline, ended: int, *, afterwards: bool = False, gone: Sequence[Path] = ()
    ) -> CommandEffects:
        watcher = self._watcher(watch.folder)
        effects = await watcher.finish(watch, ended, afterwards=afterwards, gone=gone)
        if not watch.folder:
            return effects

        def label(name: str) -> str:
            path = Path(watch.folder, name)
            root = self._store.root
            return (path.relative_to(root) if root in path.parents else path).as_posix()

        versions = [version for change in effects.changes for version in (change.before, change.after)]
        versions += (version for save in effects.saves.values() for version in (save.earlier, save.saved))
        await self._store.copy_from(watcher.store, {version.blob for version in versions if version})
        changes = [replace(change, path=label(change.path)) for change in effects.changes]
        return CommandEffects(
            changes, [f"{name} (in {watch.folder})" for name in effects.uncovered], effects.saves
        )

    def _watcher(self, folder: str) -> FolderWatcher:
        if folder not in self._watchers:
            self._watchers[folder] = FolderWatcher(CheckpointStore(Path(folder)))
        return self._watchers[folder]


def _saves(
    root: Path, changes: list[FileChange], notes: JournalEntries, ended: int
) -> dict[Path, ConcurrentSave]:
    """A file that the command put back as it was has no change, but its save is in the notes."""
    by_name = {change.path: change for change in changes}
    return {
        root / name: ConcurrentSave(
            by_name[name].before if name in by_name else None, FileVersion(blob, 0), ended
        )
        for name, blob in notes.saves().items()
    }


def _overlaps(own: Journal) -> dict[Journal, int]:
    found = {}
    for other in open_journals():
        with contextlib.suppress(OSError):
            if other != own and other.is_alive():
                found[other] = other.sign.stat().st_mtime_ns
    return found
