"""What the running turn lends to the language servers: its settings, its gate and its sandbox."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from tenon.core.executables import SAFE_SEARCH
from tenon.workspace.bounds import Bounds
from tenon.workspace.language_servers.table import Language, Program, program_folders, virtual_environment
from tenon.workspace.sandbox.editable_installs import import_folders

# The user is asked for as long as it takes, for a short while, or not at all.
Asking = Literal["wait", "briefly", "never"]

# Servers and the toolchains below them fetch whatever they miss, unless they are told not to.
_OFFLINE = {
    "GOTOOLCHAIN": "local",
    "GOPROXY": "off",
    "GONOPROXY": "none",
    "RUSTUP_AUTO_INSTALL": "0",
    "CARGO_NET_OFFLINE": "true",
    "npm_config_offline": "true",
    "UV_OFFLINE": "1",
    "PYRIGHT_PYTHON_IGNORE_WARNINGS": "1",  # Otherwise it asks PyPI for its newest version.
}


@dataclass(frozen=True)
class Launch:
    arguments: Sequence[str]
    environment: Mapping[str, str]


class Starter(Protocol):
    @property
    def languages(self) -> Sequence[Language]: ...

    @property
    def bounds(self) -> Bounds: ...

    @property
    def is_sandboxed(self) -> bool: ...

    async def permit(self, program: Program, asking: Asking) -> None:
        """Raise `ToolError` with the reason if the server may not start."""

    async def launch(self, program: Program) -> Launch:
        """Return how to start the server, with no keys, and in the sandbox if there is one."""

    def warn(self, text: str) -> None:
        """Tell the user, once in the turn."""


# The list is emptied as the turn ends, since whatever the turn began keeps a copy of its context.
_current: ContextVar[list[Starter]] = ContextVar("language server starter")


def current_starter() -> Starter | None:
    """Return the running turn's starter. Outside a turn there is none, and no server is used."""
    lent = _current.get([])
    return lent[0] if lent else None


@contextlib.contextmanager
def use_starter(starter: Starter) -> Iterator[None]:
    lent = [starter]
    token = _current.set(lent)
    try:
        yield
    finally:
        lent.clear()
        _current.reset(token)


def server_environment(inherited: Mapping[str, str], folders: Sequence[Path]) -> dict[str, str]:
    """Return variables with which a server uses the project's packages, and downloads nothing.

    `folders` are the project's alone, or a worktree's and then the project's.
    """
    environment = {**inherited, **_OFFLINE, **SAFE_SEARCH}
    search_path = [*os.get_exec_path(inherited), *map(str, program_folders(folders))]
    environment["PATH"] = os.pathsep.join(search_path)
    python_environment = virtual_environment(folders)
    if python_environment:
        environment["VIRTUAL_ENV"] = str(python_environment)
    if len(folders) > 1 and "VIRTUAL_ENV" in environment:
        # An editable install would have a worktree's callers checked against the project's code.
        worktree, project = folders
        import_path = [
            str(worktree / folder.relative_to(project))
            for folder in import_folders(Path(environment["VIRTUAL_ENV"]))
            if folder.is_relative_to(project) and not folder.is_relative_to(worktree)
        ]
        if import_path:
            import_path += filter(None, [inherited.get("PYTHONPATH")])
            environment["PYTHONPATH"] = os.pathsep.join(import_path)
    return environment
