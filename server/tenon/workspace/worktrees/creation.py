"""Fills a worktree with what the user sees, byte for byte. None of git's filters or conversions runs."""

import asyncio
import os
from collections.abc import Mapping
from pathlib import Path

from tenon.workspace.checkpoints.changes import FileContent
from tenon.workspace.checkpoints.store import CheckpointError
from tenon.workspace.worktrees import folders
from tenon.workspace.worktrees.base import BaseStore, Manifest, comparable_mode
from tenon.workspace.worktrees.git import as_input
from tenon.workspace.worktrees.repository import copy_repository
from tenon.workspace.worktrees.source import Source, lies_in, list_source
from tenon.workspace.worktrees.untracked import borrowed_repository, ignored_among

_ATTEMPTS = 3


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
    await _record(BaseStore(source_top, home), list(source.modes))

    await store.git("-c", "checkout.workers=0", "checkout-index", "--all", "--index")
    modes = await asyncio.to_thread(_unusual_modes, store, source)
    await folders.for_each(modes, lambda name: _set_mode(top / name, modes[name]))
    for name in (manifest.prefix, *source.absent_submodules):
        (top / name).mkdir(parents=True, exist_ok=True)
    missing = [*source.missing, *source.absent_submodules]
    for name in source.copied:
        if not await folders.copy(source_top / name, top / name):
            missing.append(name)

    manifest.repositories = source.repositories
    manifest.copied = source.copied
    manifest.missing = missing
    manifest.modes = modes
    texts = {
        path.relative_to(source_top).as_posix(): data
        for path, data in unsaved.items()
        if path.is_relative_to(source_top) and ".git" not in path.relative_to(source_top).parts
    }
    manifest.overrides = await store.put_all(await _write_unsaved(texts, source, top, home))


async def _record(store: BaseStore, names: list[str]) -> None:
    """Put the user's files in the index. Git fails if one is being rewritten just as it reads."""
    listing = as_input(names)
    for attempt in range(1, _ATTEMPTS + 1):
        try:
            await store.git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=listing)
            return
        except CheckpointError:
            if attempt == _ATTEMPTS:
                raise


def _unusual_modes(store: BaseStore, source: Source) -> dict[str, int]:
    unusual = {mode for mode in set(source.modes.values()) if comparable_mode(mode) != store.usual_mode(mode)}
    return {name: mode for name, mode in source.modes.items() if mode in unusual}


def _set_mode(path: Path, mode: int) -> None:
    if path.is_file() and not path.is_symlink():  # The user may have replaced it since the listing.
        path.chmod(mode)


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
        # Through a link, the text could reach one of the user's own files.
        if (name in ignored and not is_copied) or os.path.realpath(path) != str(path):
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
