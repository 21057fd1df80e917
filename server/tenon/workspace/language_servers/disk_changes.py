"""Finds what has changed on the disk since a language server was last told. Commands write there too."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from tenon.workspace.language_servers.table import Language, virtual_environment
from tenon.workspace.search import ripgrep

Stamps = dict[str, tuple[int, int, int]]  # by name

# These are LSP's numbers.
_CREATED = 1
_CHANGED = 2
_DELETED = 3


async def stamp_files(root: Path, language: Language) -> Stamps:
    """Return the times and the size of each of the language's files that is not ignored."""

    def stamp(lines: Iterator[bytes]) -> Stamps:
        stamps = {}
        for name in os.fsdecode(b"\n".join(lines)).split("\0")[:-1]:
            try:
                status = os.stat(os.path.join(root, name))
            except OSError:
                continue
            stamps[name] = (status.st_mtime_ns, status.st_ctime_ns, status.st_size)
        return stamps

    patterns = [*language.project_files, *(f"*.{extension}" for extension in language.extensions)]
    options = [f"--type-add=served:{pattern}" for pattern in patterns]
    options += ["--files", "--type=served", "--glob=!node_modules", *ripgrep.walk_options(root)]
    return await ripgrep.scan(options, root, stamp)


def file_events(root: Path, before: Stamps, after: Stamps) -> list[dict[str, object]]:
    """Return the changes as `workspace/didChangeWatchedFiles` lists them."""
    kinds = dict.fromkeys(before.keys() - after.keys(), _DELETED)
    for name, stamp in after.items():
        if name not in before:
            kinds[name] = _CREATED
        elif before[name] != stamp:
            kinds[name] = _CHANGED
    return [{"uri": (root / name).as_uri(), "type": kind} for name, kind in kinds.items()]


def installed_packages(language: Language, folders: Sequence[Path]) -> list[str]:
    """Return the names in the language's folders of packages, which are too large to stamp."""
    places: list[Path] = []
    environment = virtual_environment(folders)
    if environment and "py" in language.extensions:
        places += [*environment.glob("lib/*/site-packages"), environment / "Lib/site-packages"]
    if "ts" in language.extensions:
        places += [folder / name for folder in folders for name in ("node_modules", "node_modules/@types")]
    return sorted(str(path) for place in places for path in place.glob("[!._]*"))
