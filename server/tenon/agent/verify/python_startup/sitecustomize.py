"""Makes the project's Python import from the scratch worktree of `/verify`, and never from the original.

An editable install names the original folder, so the tests would see the change in both runs. PYTHONPATH
alone is no cure, since a module that the task has added would still be found there.

This file runs in the project's own interpreter, which may be an old one, and imports nothing of Tenon's.
"""

from __future__ import annotations

import importlib.machinery
import importlib.util
import json
import os
import sys
from typing import Any

_COPY, *_ORIGINALS = json.loads(os.environ["TENON_SCRATCH_FOLDERS"])


def _lies_in(path: str, folder: str) -> bool:
    return os.path.normcase(path + os.sep).startswith(os.path.normcase(folder + os.sep))


def _in_copy(path: str) -> str:
    """Return the copy's path for the original's own code. Installed packages stay where they are."""
    real = os.path.realpath(path)
    if _lies_in(real, _COPY) or "site-packages" in real.split(os.sep):
        return path
    interpreter = os.path.realpath(sys.base_prefix)
    for original in _ORIGINALS:
        is_library = _lies_in(interpreter, original) and _lies_in(real, interpreter)
        if _lies_in(real, original) and not is_library:
            return str(_COPY) + real[len(original) :]
    return path


class _RedirectedFinder:
    """Wraps an import hook, such as the one with which setuptools makes an install editable."""

    def __init__(self, finder: Any) -> None:
        self._finder = finder

    def __getattr__(self, name: str) -> object:
        return getattr(self._finder, name)

    def find_spec(self, name: str, *args: Any, **options: Any) -> importlib.machinery.ModuleSpec | None:
        spec: importlib.machinery.ModuleSpec | None = self._finder.find_spec(name, *args, **options)
        if spec is None or spec.origin is None or not spec.has_location:
            return spec
        origin = _in_copy(spec.origin)
        if origin == spec.origin:
            return spec
        return importlib.util.spec_from_file_location(name, origin) if os.path.exists(origin) else None


def _redirect_imports() -> None:
    sys.path[:] = [_in_copy(entry) for entry in sys.path if entry != os.path.dirname(__file__)]
    for index, finder in enumerate(sys.meta_path):
        if hasattr(finder, "find_spec") and "importlib" not in finder.__module__:
            sys.meta_path[index] = _RedirectedFinder(finder)


def _run_hidden_sitecustomize() -> None:
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize")
    if spec and spec.loader and spec.origin != __file__:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


_redirect_imports()
_run_hidden_sitecustomize()
