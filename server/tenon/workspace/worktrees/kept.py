"""Keeps a removed worktree aside for 30 days, since it has files that no merge or checkpoint holds."""

import contextlib
import glob
import json
import os
import secrets
import time
from pathlib import Path

from tenon.config.directories import make_private_dir
from tenon.config.store import VERSION, load_store
from tenon.workspace.worktrees import folders
from tenon.workspace.worktrees.base import Manifest

_LIFETIME = 30 * 24 * 3600  # seconds; as long as the checkpoints that an undo needs with them
_NAMES = "kept-names.json"


def place_of(home: Path, turn: int) -> Path:
    """Return where a home goes that the task's step with this number removes."""
    return _places(home.parent) / f"{home.name}-{turn}"


def places_of(home: Path) -> list[Path]:
    """Return every place where this home is being kept."""
    return list(_places(home.parent).glob(f"{glob.escape(home.name)}-*"))


def keep(home: Path, place: Path, names: list[str]) -> None:
    """Move the home to its place. `names` are what an undo brings back, from the checkout's top."""
    make_private_dir(place.parent)
    if place.exists():  # The step was undone, and is being redone.
        place.rename(place.with_name(secrets.token_hex(8)))
    (home / _NAMES).write_text(json.dumps({"version": VERSION, "names": names}))
    home.touch()
    home.rename(place)


async def bring_back(place: Path, home: Path) -> None:
    """Copy the kept files into a new worktree, once. What they replace is kept beside them."""
    if not (place / _NAMES).exists():
        return
    old_top = place / Manifest.read(place).top
    manifest = Manifest.read(home)
    top = (home / manifest.top).resolve()
    names = load_store(place / _NAMES)["names"]
    manifest.brought_back = sorted({*manifest.brought_back, *names})
    manifest.write(home)
    statuses = folders.FileStatuses(old_top)
    replaced = place / f"replaced-{secrets.token_hex(4)}"
    for name in names:
        target = top / name
        if target.parent.resolve() != target.parent:
            continue  # A link could lead to the user's own files.
        if os.path.lexists(target):
            (replaced / name).parent.mkdir(parents=True, exist_ok=True)
            target.rename(replaced / name)
        if statuses.of(name):
            await folders.copy(old_top / name, target)
    (place / _NAMES).unlink()


async def expire(homes: Path) -> None:
    for place in list(_places(homes).glob("*")):
        with contextlib.suppress(FileNotFoundError):
            if time.time() - place.stat().st_mtime > _LIFETIME:
                await folders.delete(place)


def _places(homes: Path) -> Path:
    return homes.with_name("kept-worktrees")
