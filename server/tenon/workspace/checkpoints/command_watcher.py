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
from tenon.workspace.checkpoints.changes import GIT_DATA, FileChange, FileVersion, GitChange, blobs_of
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
    """One folder as a command found it. Its fields are stored in the task log under these names."""

    tree: TreeSnapshot
    journal: str  # the name of the file in which others note their writes meanwhile
    started: int  # by the file system's clock, in nanoseconds
    death_mark: str  # the name of the exit marker, the file whose time says when the command ended
    folder: str  # its path, unless it is the task's own
    git: str  # the blob of its repository's state
    written: tuple[str, ...]  # the files that the command line says it writes
    changes_git: bool  # according to the command line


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
    """Watches one folder. Its results name files relative to that folder, and use that folder's store."""

    def __init__(self, store: CheckpointStore) -> None:
        self.store = store
        self.repository = Repository(store.root)
        self.trees = TreeRecorder(store, self.repository)
        self._locks: dict[str, filelock.BaseFileLock] = {}  # by journal
        self._last_git_state: GitState | None = None

    async def begin(self, exit_marker: str, named: CommandLineFiles) -> FolderBaseline:
        root = self.store.root
        # The journal comes first, so that no write falls between it and the tree.
        journal = new_journal(root)
        try:
            lock = journal.lock()
            self._locks[journal.name] = lock
            await asyncio.to_thread(lock.acquire, blocking=True)  # Another Tenon may be probing it.
            tree = await self.trees.record()
            git = await self._store_git_state()
            os.utime(journal.running)
            started = journal.running.stat().st_mtime_ns
        except BaseException:
            self.close_journal(journal.name)
            raise
        inside = (path for path in named.written if root in path.parents)
        written = tuple(sorted(path.relative_to(root).as_posix() for path in inside))
        return FolderBaseline(
            tree=tree,
            journal=journal.name,
            started=started,
            death_mark=exit_marker,
            folder="",
            git=git,
            written=written,
            changes_git=named.changes_git,
        )

    async def finish(
        self, baseline: FolderBaseline, ended: int, *, afterwards: bool, gone: Sequence[Path]
    ) -> CommandEffects:
        """Return what the command changed.

        `afterwards` says that time has passed since its end. `gone` are named files that have vanished.
        """
        root = self.store.root
        journal = Journal(root, baseline.journal)
        try:
            after = await self.trees.record()
            changes = await self.trees.changes_between(baseline.tree, after)
            # This comes before the journal is read: a command that ends meanwhile has then written to it.
            overlaps = _overlapping_commands(journal) if changes and not afterwards else {}
            written = {root / name for name in baseline.written}
            attribution = ChangeAttribution(root, baseline.started, ended, written, overlaps)
            entries = journal.read()
            uncovered = baseline.tree.lost_in(after, changes, root)
            saves = _saves(root, changes, entries, ended)
            changes = [change for change in changes if baseline.tree.covers(change, after)]
            recorded = {root / change.path for change in changes}
            # A file that no checkpoint holds may live on in a new one, as after `gzip`.
            skipped_are_there = all(os.path.lexists(root / name) for name in baseline.tree.skipped)
            lost_a_file = not (recorded.issuperset(gone) and skipped_are_there)
            changes = await self._attribute(baseline, changes, entries, attribution, lost_a_file)
            if not afterwards:
                own_writes = [(root / change.path, change.after) for change in changes if not change.doubtful]
                await note_writes(self.store, own_writes, excluding=journal)
                git_change = await self._git_change(baseline, attribution, changed_files=bool(changes))
                if git_change:
                    changes.append(git_change)
                if baseline.git and not in_repository(root):
                    uncovered.append(GIT_DATA)
            return CommandEffects(changes, uncovered, saves)
        finally:
            self.close_journal(baseline.journal)

    def close_journal(self, name: str) -> None:
        Journal(self.store.root, name).end()
        lock = self._locks.pop(name, None)
        if lock:
            lock.release()

    async def _attribute(
        self,
        baseline: FolderBaseline,
        changes: list[FileChange],
        entries: JournalEntries,
        attribution: ChangeAttribution,
        lost_a_file: bool,
    ) -> list[FileChange]:
        """Return the changes that are or may be the command's, with the uncertain ones marked doubtful."""
        attributed = []
        replaced_blobs = {change.before.blob for change in changes if change.before}
        known_blobs: set[str] | None = None
        for number, change in enumerate(changes, 1):
            if number % 100 == 0:
                await asyncio.sleep(0)  # A command may have written 100,000 files.
            if entries.explain(change):
                continue
            change = entries.since_last_write(change)
            if change.after is None:
                attributed.append(change)  # Bringing back a deleted file harms nobody.
                continue
            is_new_file = change.before is None
            has_new_bytes = change.after.blob not in replaced_blobs
            if has_new_bytes and is_new_file and attribution.change_time(change.path) < baseline.started:
                continue  # It is older than the command, and only new to the store.
            rivals = attribution.rival_commands(change.path)
            for rival in rivals:
                rival.mark(attribution.root / change.path, "doubt")
            is_shared = bool(rivals) or entries.has(change.path, "doubt")
            is_own = attribution.is_by_the_command(change.path, is_shared=is_shared)
            if is_own and has_new_bytes:
                may_be_only_copy = attribution.is_moved_in(change) or (lost_a_file and is_new_file)
                if may_be_only_copy:
                    # Undo must not destroy these bytes unasked, unless the store had them before.
                    known_blobs = known_blobs or await self.trees.blobs_in(baseline.tree)
                    is_own = change.after.blob in known_blobs
            if is_own or not is_cache(change.path):
                attributed.append(replace(change, doubtful=not is_own))
        # A new ignored file, such as a test's log, is not worth a question.
        doubtful_new = [change.path for change in attributed if change.doubtful and change.before is None]
        by_products = await ignored_within(attribution.root, doubtful_new)
        return [change for change in attributed if change.path not in by_products]

    async def _git_change(
        self, baseline: FolderBaseline, attribution: ChangeAttribution, *, changed_files: bool
    ) -> FileChange | None:
        """Return the change to the repository's state, if there is one that undo should take back."""
        blob = await self._store_git_state()
        after = self._last_git_state
        if not (baseline.git and after) or blob == baseline.git:
            return None
        before = GitState.from_bytes(await self.store.git("cat-file", "blob", baseline.git))
        if before.matches(after) and before.branches.keys() <= after.branches.keys():
            return None
        changed_more_than_index = not replace(before, staged=after.staged).matches(after)
        is_switch = before.branch != after.branch or before.stashes != after.stashes
        may_reach_outside = is_switch and not os.path.lexists(self.store.root / GIT_DATA)
        goes_with_files = (changed_files and changed_more_than_index) or may_reach_outside
        kind: GitChange = "with files" if goes_with_files else "alone"
        is_own = baseline.changes_git or is_brief(attribution.ended - attribution.started)
        if not (is_own or (changed_files and is_switch)):
            return None  # A commit that the user made meanwhile is none of undo's business.
        versions = (FileVersion(baseline.git, 0), FileVersion(blob, 0))
        return FileChange(GIT_DATA, *versions, doubtful=not is_own, git=kind)

    async def _store_git_state(self) -> str:
        """Store the repository's state and return its blob, or nothing if there is no repository."""
        state = await self.repository.state()
        self._last_git_state = state
        # It is stored each time, since the deletion of a task may have dropped it.
        return await self.store.put_bytes(state.to_bytes()) if state else ""


class CommandWatcher:
    """Watches every folder of the workspace, and gives their changes in the terms of the first."""

    def __init__(self, store: CheckpointStore, exit_marker: Path) -> None:
        self._store = store
        self._exit_marker = exit_marker
        self._watchers = {"": FolderWatcher(store)}
        self.trees = self._watchers[""].trees  # of the workspace's own folder
        self._early_recording: asyncio.Task[None] | None = None

    def record_ahead(self) -> None:
        """Record a repository once while the model thinks, so that the first command need not wait."""

        async def record() -> None:
            await asyncio.sleep(_HEAD_START)
            await self.trees.record_ahead()

        if self._early_recording is None and (self._store.root / ".git").exists():
            self._early_recording = asyncio.create_task(record())

    async def close(self) -> None:
        if self._early_recording:
            self._early_recording.cancel()
            await asyncio.gather(self._early_recording, return_exceptions=True)

    def folders(self, other_folders: Sequence[Path], *, whole_repository: bool) -> list[str]:
        """Return the folders to watch, with "" for the first. One inside another is left out."""
        root = self._store.root
        first = project_folders(root)[0] if whole_repository else root
        folders = dict.fromkeys([first, *other_folders])
        outermost = (folder for folder in folders if set(folder.parents).isdisjoint(folders))
        return ["" if folder == root else str(folder) for folder in outermost]

    def journal(self, folder: str, name: str) -> Journal:
        return Journal(Path(folder or self._store.root), name)

    async def begin(self, folder: str, named: CommandLineFiles) -> FolderBaseline:
        open_journals()  # This clears old ones away.
        make_private_dir(self._exit_marker.parent)
        baseline = await self._watcher(folder).begin(self._exit_marker.name, named)
        return replace(baseline, folder=folder)

    def abandon(self, baseline: FolderBaseline) -> None:
        self._watcher(baseline.folder).close_journal(baseline.journal)

    def time_of_end(self, baseline: FolderBaseline) -> int:
        """Return when the command ended, by the time of its exit marker."""
        before_start = baseline.started - 1
        exit_marker = self._exit_marker.with_name(baseline.death_mark)
        try:
            return max(exit_marker.stat().st_mtime_ns, before_start)
        except FileNotFoundError:
            # Without the marker nothing shows that a change came before the end, so all is in doubt.
            return before_start

    async def finish(
        self, baseline: FolderBaseline, ended: int, *, afterwards: bool = False, gone: Sequence[Path] = ()
    ) -> CommandEffects:
        watcher = self._watcher(baseline.folder)
        effects = await watcher.finish(baseline, ended, afterwards=afterwards, gone=gone)
        if not baseline.folder:
            await self._store.own(blobs_of(effects.changes))
            return effects

        def label(name: str) -> str:
            path = Path(baseline.folder, name)
            root = self._store.root
            if root in path.parents:
                path = path.relative_to(root)
            return path.as_posix()

        blobs = blobs_of(effects.changes)
        for save in effects.saves.values():
            blobs.update(version.blob for version in (save.earlier, save.saved) if version)
        await self._store.copy_from(watcher.store, blobs)
        await self._store.own(blobs)
        changes = [replace(change, path=label(change.path)) for change in effects.changes]
        uncovered = [f"{name} (in {baseline.folder})" for name in effects.uncovered]
        return CommandEffects(changes, uncovered, effects.saves)

    def _watcher(self, folder: str) -> FolderWatcher:
        if folder not in self._watchers:
            self._watchers[folder] = FolderWatcher(CheckpointStore(Path(folder)))
        return self._watchers[folder]


def _saves(
    root: Path, changes: list[FileChange], entries: JournalEntries, ended: int
) -> dict[Path, ConcurrentSave]:
    earlier_versions = {change.path: change.before for change in changes}
    saves = {}
    for name, blob in entries.saves().items():
        # A file that the command put back as it was has no change, but its save is in the journal.
        saves[root / name] = ConcurrentSave(earlier_versions.get(name), FileVersion(blob, 0), ended)
    return saves


def _overlapping_commands(own: Journal) -> dict[Journal, int]:
    """Return the journals of the other commands that still run, with their starts."""
    starts = {}
    for other in open_journals():
        with contextlib.suppress(OSError):
            if other != own and other.is_alive():
                starts[other] = other.pointer.stat().st_mtime_ns
    return starts
