"""Finds the usual reasons why Python in a worktree would import the user's code instead of the task's."""

import contextlib
import json
import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from tenon.core.client_environment import environ
from tenon.text.display import one_line
from tenon.workspace.bounds import Bounds

_SITE_PACKAGES = ("lib/python*/site-packages", "Lib/site-packages")
_MOST_NAMED = 3


def imports_from_project(bounds: Bounds) -> str:
    """Return a warning for the model and the user, or nothing. This reads the disk, so call it in a thread.

    It does not apply in a sandbox with mounts, which shows the worktree at the project's path.
    """
    project_top = bounds.original.project[0]
    worktree_top = bounds.project[0]

    def is_users_code(path: Path) -> bool:
        is_installed = "site-packages" in path.parts
        return path.is_relative_to(project_top) and not (is_installed or path.is_relative_to(worktree_top))

    causes: dict[Path, str] = {}
    for entry in environ().get("PYTHONPATH", "").split(os.pathsep):
        if os.path.isabs(entry) and is_users_code(Path(entry).resolve()):
            causes[Path(entry).resolve()] = "PYTHONPATH"
    for site_packages in _site_packages(bounds.project):
        for folder in filter(is_users_code, _editable_folders(site_packages)):
            # An install names both its project and the folder in that which holds its packages.
            if not any(known.is_relative_to(folder) for known in causes):
                causes[folder] = "an editable install"
    if not causes:
        return ""
    named = ", ".join(f"{folder} (through {cause})" for folder, cause in list(causes.items())[:_MOST_NAMED])
    own_folders = os.pathsep.join(str(bounds.in_worktree(folder)) for folder in causes)
    return one_line(
        f"Python imports from the original folder, so tests may pass on the wrong code: {named}. "
        f"Run them with PYTHONPATH={own_folders}, or in a new virtual environment in the worktree. "
        "Installing the worktree into the present environment would redirect the original's imports too.",
        2000,
    )


def import_folders(environment: Path) -> Iterator[Path]:
    """Yield the folders that a virtual environment imports from, beside its own packages."""
    for pattern in _SITE_PACKAGES:
        for site_packages in environment.glob(pattern):
            yield from _editable_folders(site_packages)


def _site_packages(worktree_folders: Sequence[Path]) -> Iterator[Path]:
    """Yield the package folders of the active Python, and of the environments in the worktree."""
    variables = environ()
    prefixes = [Path(variables[name]) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if variables.get(name)]
    for name in ("python", "python3", "pytest"):
        program = shutil.which(name, path=variables.get("PATH"))
        if program:
            prefixes.append(Path(program).parent.parent)
    for folder in worktree_folders:
        prefixes += (marker.parent for marker in folder.glob("*/pyvenv.cfg"))
    prefixes.append(Path.home() / ".local")
    for prefix in dict.fromkeys(prefixes):
        for pattern in _SITE_PACKAGES:
            yield from prefix.glob(pattern)


def _editable_folders(site_packages: Path) -> Iterator[Path]:
    """Yield the folders that are added to the import path, and then those of the editable projects."""
    from urllib.parse import urlsplit
    from urllib.request import url2pathname

    for path_file in site_packages.glob("*.pth"):
        with contextlib.suppress(OSError, ValueError):
            lines = os.fsdecode(path_file.read_bytes()).splitlines()
            yield from (Path(line).resolve() for line in lines if os.path.isabs(line))
    for record in site_packages.glob("*.dist-info/direct_url.json"):
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
            origin = json.loads(record.read_bytes())
            if origin["dir_info"]["editable"]:
                yield Path(url2pathname(urlsplit(origin["url"]).path)).resolve()
