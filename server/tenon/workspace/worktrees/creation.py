"""Fills a worktree with what the user sees, byte for byte. None of git's filters or conversions runs."""

import asyncio
import os
import secrets
import stat
import sys
import unicodedata
from collections.abc import Mapping
from pathlib import Path

from tenon.workspace.checkpoints.changes import FileContent
from tenon.workspace.checkpoints.store import CheckpointError
from tenon.workspace.worktrees import folders
from tenon.workspace.worktrees.base import BaseStore, Manifest
from tenon.workspace.worktrees.folders import FileStatuses
from tenon.workspace.worktrees.git import as_input, git
from tenon.workspace.worktrees.repository import copy_repository
from tenon.workspace.worktrees.source import Source, lies_in, list_source
from tenon.workspace.worktrees.untracked import borrowed_repository, ignored_among

_ATTEMPTS = 3
_LEAST_SHARE = 2000  # files that are worth a git process of their own
_MOST_SHARES = 8


async def fill(home: Path, manifest: Manifest, source_top: Path, unsaved: Mapping[Path, bytes]) -> None:
    """Make the checkout and its base, and complete the manifest."""
    top = home / manifest.top
    source = await list_source(source_top)
    alternates = []
    for number, name in enumerate(source.repositories):
        if await copy_repository(source_top / name, top / name, borrowed_repository(home, number)):
            alternates.append(f"../../{borrowed_repository(Path(), number).as_posix()}/objects\n")
    store = BaseStore(top, home)
    await store.git("read-tree", "--empty")
    # With the user's objects at hand, git stores only the files whose bytes no commit has.
    store.write_file("objects/info/alternates", "".join(alternates))
    await _record(store, source_top, list(source.modes))

    await store.git("-c", "checkout.workers=0", "checkout-index", "--all", "--index")
    manifest.modes = await _restore_modes(store, source)
    for name in (manifest.prefix, *source.absent_submodules):
        (top / name).mkdir(parents=True, exist_ok=True)
    incomplete = await _copy_all(source.copied, source_top, top)

    manifest.repositories = source.repositories
    # If the task fetches a submodule that the user has not, its files are no work to merge.
    manifest.unrecorded = [*source.copied, *source.absent_submodules]
    manifest.missing = [*source.missing, *source.absent_submodules, *incomplete]
    texts = _by_name(unsaved, source_top, top)
    manifest.overrides = await store.put_named(await _write_unsaved(texts, source, top, home))


async def _record(store: BaseStore, source_top: Path, names: list[str]) -> None:
    """Put the user's files in the store and its index. One git hashes on one core, so several share them."""
    command = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"]
    if await git(source_top, "config", "core.autocrlf") == b"true\n":
        # No commit has the bytes of any text file then, and a pack is far quicker than a file for each.
        command = ["-c", "core.bigFileThreshold=1", *command]

    async def store_share(share: list[str], attempts: int) -> bytes:
        index = store.folder / f"index-{secrets.token_hex(4)}"
        of_source = BaseStore(source_top, store.folder.parent, index)
        try:
            await of_source.git(*command, stdin=as_input(share))
        except CheckpointError:
            if attempts == 1:
                raise
            return await store_share(share, attempts - 1)  # Git fails if a file is rewritten as it reads.
        entries = await of_source.git("ls-files", "--stage", "-z")
        index.unlink(missing_ok=True)
        return entries

    processes = min(os.cpu_count() or 1, _MOST_SHARES)
    size = max(len(names) // processes + 1, _LEAST_SHARE)
    jobs = [store_share(names[start : start + size], _ATTEMPTS) for start in range(0, len(names), size)]
    listing = b""
    # Every git must have ended before a failure is cleared away.
    for result in await asyncio.gather(*jobs, return_exceptions=True):
        if isinstance(result, BaseException):
            raise result
        listing += result
    await store.git("update-index", "-z", "--index-info", stdin=listing)


async def _restore_modes(store: BaseStore, source: Source) -> dict[str, int]:
    """Give the files the user's permissions, and return the modes that git's index does not tell."""
    # Links are looked at too, since git on Windows may check one out as a plain file.
    unusual = {
        mode for mode in set(source.modes.values()) if stat.S_ISLNK(mode) or mode != store.usual_mode(mode)
    }
    statuses = FileStatuses(store.root)
    modes = {}

    def restore(name: str) -> None:
        status = statuses.of(name)
        if status and stat.S_ISREG(status.st_mode):
            path = store.root / name
            if stat.S_ISREG(source.modes[name]):
                path.chmod(source.modes[name])
            modes[name] = path.stat().st_mode

    await folders.for_each([name for name, mode in source.modes.items() if mode in unusual], restore)
    return modes


async def _copy_all(names: list[str], source_top: Path, top: Path) -> list[str]:
    """Copy these files and folders. Return those that were unreadable, or are links that now lead nowhere."""
    unreadable = {name for name in names if not await folders.copy(source_top / name, top / name)}
    return [name for name in names if name in unreadable or not os.path.exists(top / name)]


def _by_name(unsaved: Mapping[Path, bytes], source_top: Path, top: Path) -> dict[str, bytes]:
    """Return the unsaved texts that have a place in the checkout, by their names there."""
    texts = {}
    for path, data in unsaved.items():
        if not path.is_relative_to(source_top):
            continue
        name = path.relative_to(source_top)
        # Through a link, the text could reach one of the user's own files.
        is_behind_link = (top / name).resolve() != top.resolve() / name
        if ".git" in name.parts or is_behind_link or (top / name).is_dir():
            continue
        # Git on macOS composes the accents in a name, whichever way the disk spells it.
        is_composed = sys.platform == "darwin"
        texts[unicodedata.normalize("NFC", name.as_posix()) if is_composed else name.as_posix()] = data
    return texts


async def _write_unsaved(
    texts: dict[str, bytes], source: Source, top: Path, home: Path
) -> dict[str, FileContent]:
    """Write the unsaved texts over the checkout, and return those that belong to the base."""
    unlisted = [name for name in texts if name not in source.modes]
    ignored = await ignored_among(unlisted, top, home, source.repositories)
    copied = set(source.copied)
    recorded = {}

    def write(name: str) -> None:
        path = top / name
        is_copied = lies_in(name, copied)
        if name in ignored and not is_copied:
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        mode = path.stat().st_mode
        path.chmod(0o600)
        path.write_bytes(texts[name])
        path.chmod(mode)
        if not is_copied:
            recorded[name] = FileContent(texts[name], mode)

    await folders.for_each(texts, write)
    return recorded
