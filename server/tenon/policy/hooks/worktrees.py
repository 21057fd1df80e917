"""Moves a project's hooks into a worktree, so that a formatter or a test run gets the task's files."""

import os
import re
import shlex
from dataclasses import replace

from tenon.policy.hooks.loader import Hook
from tenon.workspace.bounds import Bounds

_PATH_AFTER_VARIABLE = re.compile(r"""(?:CLAUDE|TENON)_PROJECT_DIR(?=(?::-[^}]*)?\}?"?/([^\s"';|&<>()]+))""")
_RELATIVE_PATH = re.compile(r"""(?<![^\s;|&(])["']?([\w.][\w./-]*)""")


def in_worktree(hook: Hook, bounds: Bounds) -> Hook:
    """Return the hook as it runs in the worktree, which must exist. This reads the disk.

    A file that it names and that only the project has, such as an ignored script, is still the project's.
    """
    folder = bounds.in_worktree(hook.folder)

    def is_left_behind(name: str) -> bool:
        return os.path.isfile(hook.folder / name) and not os.path.lexists(folder / name)

    def with_variable(found: re.Match[str]) -> str:
        return "TENON_ORIGINAL_DIR" if is_left_behind(found[1]) else found[0]

    def with_folder(found: re.Match[str]) -> str:
        prefix = shlex.quote(f"{hook.folder.as_posix()}/") if is_left_behind(found[1]) else ""
        return prefix + found[0]

    def as_argument(word: str) -> str:
        return (
            str(hook.folder / word) if is_left_behind(word) else _PATH_AFTER_VARIABLE.sub(with_variable, word)
        )

    moved = replace(hook, folder=folder, original_folder=hook.folder)
    if hook.args is not None:
        return replace(moved, command=as_argument(hook.command), args=tuple(map(as_argument, hook.args)))
    command = _PATH_AFTER_VARIABLE.sub(with_variable, hook.command)
    return replace(moved, command=_RELATIVE_PATH.sub(with_folder, command))
