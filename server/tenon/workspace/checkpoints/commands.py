"""Works out which changes to files were a command's own doing."""

import asyncio
import contextlib
import json
import os
import secrets
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from tenon.config.places import make_private_dir
from tenon.workspace.checkpoints.changes import FileChange, Version
from tenon.workspace.checkpoints.store import Store
from tenon.workspace.checkpoints.trees import Tree, Trees


@dataclass(frozen=True)
class Watch:
    """The workspace as a command found it."""

    tree: Tree
    journal: str  # the name of the file in which others note their writes meanwhile
    started: int  # by the file system's clock, in nanoseconds
    death_mark: str  # the name of the file whose time says when the command ended


@dataclass(frozen=True)
class Effects:
    changes: list[FileChange]
    uncovered: list[str]  # changed, but beyond undo


class CommandWatcher:
    def __init__(self, store: Store, death_mark: Path) -> None:
        self._store = store
        self._trees = Trees(store)
        self._journals = store.folder / "running"
        self._death_mark = death_mark

    async def begin(self) -> Watch:
        # The journal comes first, so that no write falls between it and the tree.
        journal = make_private_dir(self._journals) / secrets.token_hex(8)
        journal.touch()
        make_private_dir(self._death_mark.parent)
        started = journal.stat().st_mtime_ns
        try:
            return Watch(await self._trees.record(), journal.name, started, self._death_mark.name)
        except BaseException:
            journal.unlink()
            raise

    @property
    def watching(self) -> bool:
        """Whether a command is running here, in any Tenon process."""
        return bool(self._running())

    def note_write(self, path: str, version: Version | None) -> None:
        """The editor or a task is writing this file, so no running command gets the blame."""
        entry = json.dumps([path, version and version.blob]).encode() + b"\n"
        for journal in self._running():
            with (
                contextlib.suppress(FileNotFoundError),
                open(os.open(journal, os.O_WRONLY | os.O_APPEND), "ab") as file,
            ):
                file.write(entry)

    async def finish(self, watch: Watch, *, crashed: bool = False) -> Effects:
        try:
            after = await self._trees.record()
            changes = await self._between(watch.tree, after)
            theirs = self._read_journal(watch)
        finally:
            (self._journals / watch.journal).unlink(missing_ok=True)
        skipped = watch.tree.skipped.keys() | after.skipped.keys()
        uncovered = [name for name in skipped if watch.tree.skipped.get(name) != after.skipped.get(name)]
        ended = self._time_of_death(watch) if crashed else None
        unveiled = await self._unveiled(watch, changes)
        vanished = {change.before.blob for change in changes if change.before}

        own: list[FileChange] = []
        for number, change in enumerate(changes, 1):
            if number % 100 == 0:
                await asyncio.sleep(0)  # A command may have written 100,000 files.
            if change.path in skipped:
                continue
            if change.path in theirs:
                blob = theirs[change.path]
                if blob == (change.after and change.after.blob):
                    continue
                known = change.before or change.after
                change = replace(change, before=Version(blob, known.mode) if blob and known else None)
            touched = self._touched(change.path) if change.after else None
            is_old = touched is not None and change.before is None and touched < watch.started
            if is_old and change.after and change.after.blob not in vanished:
                continue  # It did not move with its folder, so it is only no longer ignored.
            if change.path in unveiled or (touched is not None and ended is not None and touched > ended):
                uncovered.append(change.path)
                continue
            own.append(change)
            if not crashed:
                self.note_write(change.path, change.after)
        return Effects(own, sorted(uncovered))

    async def _between(self, before: Tree, after: Tree) -> list[FileChange]:
        if (before.id, before.modes) == (after.id, after.modes):
            return []
        modes = self._trees.modes
        old_modes, new_modes = await modes.table(before.modes), await modes.table(after.modes)

        def version(path: str, blob: str, mode: str, unusual: dict[str, int]) -> Version | None:
            return Version(blob, unusual.get(path) or modes.usual(int(mode, 8))) if int(mode, 8) else None

        listing = await self._store.git("diff-tree", "-r", "-z", "--no-renames", before.id, after.id)
        fields = os.fsdecode(listing).split("\0")
        rows = {path: row[1:].split()[:4] for row, path in zip(fields[:-1:2], fields[1::2], strict=True)}
        if only_mode := {path for path, _ in old_modes.items() ^ new_modes.items()} - rows.keys():
            for entry in os.fsdecode(await self._store.git("ls-tree", "-r", "-z", after.id)).split("\0"):
                details, _, path = entry.partition("\t")
                if path in only_mode:
                    mode, _, blob = details.split()
                    rows[path] = [mode, mode, blob, blob]
        kept = {above for name in before.bare_folders for above in PurePosixPath(name, "x").parents}
        changes = (
            FileChange(
                path,
                version(path, old, old_mode, old_modes),
                version(path, new, new_mode, new_modes),
                made_folders=sum(folder not in kept for folder in PurePosixPath(path).parents[:-1]),
            )
            for path, (old_mode, new_mode, old, new) in rows.items()
        )
        return await asyncio.to_thread(list, changes)

    async def _unveiled(self, watch: Watch, changes: list[FileChange]) -> set[str]:
        """Files that look new but were ignored before. They may be the user's, so undo leaves them."""
        new = [change.path for change in changes if change.before is None]
        if new and any(one.before and PurePosixPath(one.path).name == ".gitignore" for one in changes):
            return await self._trees.ignored_in(watch.tree, new)
        return set()

    def _running(self) -> list[Path]:
        return list(self._journals.iterdir()) if self._journals.is_dir() else []

    def _read_journal(self, watch: Watch) -> dict[str, str | None]:
        try:
            lines = (self._journals / watch.journal).read_bytes().split(b"\n")[:-1]
            return dict(json.loads(line) for line in lines)
        except (FileNotFoundError, ValueError):
            return {}

    def _touched(self, name: str) -> int | None:
        try:
            status = (self._store.root / name).lstat()
        except OSError:
            return None
        return max(status.st_ctime_ns, status.st_mtime_ns if os.name == "nt" else 0)

    def _time_of_death(self, watch: Watch) -> int:
        """Without the mark nothing shows that a change came before the crash, so it counts as the user's."""
        try:
            return self._death_mark.with_name(watch.death_mark).stat().st_mtime_ns
        except FileNotFoundError:
            return watch.started - 1
