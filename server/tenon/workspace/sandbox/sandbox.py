"""One workspace's sandbox, which works out each command's policy."""

import asyncio
import os
import secrets
import shutil
import sys
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from tenon.config.directories import config_dir, data_dir, project_dir
from tenon.config.settings import Settings
from tenon.core.client_environment import environ
from tenon.ipc.address import require_private_folder, socket_folder
from tenon.workspace.bounds import Bounds
from tenon.workspace.checkpoints.command_line_files import CommandLineFiles
from tenon.workspace.files import Files
from tenon.workspace.sandbox.policy import SandboxPolicy
from tenon.workspace.sandbox.probe import SandboxBackend, find_backend, make_scratch
from tenon.workspace.sandbox.protected_files import ProtectedFileCheck, git_folders, guarded_paths
from tenon.workspace.sandbox.secrets import SecretFileScanner, outside_the_project, secret_variables
from tenon.workspace.sandbox.unsaved_buffers import UnsavedCopies, WritableBufferCopies
from tenon.workspace.sandbox.worktree_access import guarded_git_paths, mount_of, own_git_folders
from tenon.workspace.secret_names import is_secret_file
from tenon.workspace.worktrees.worktree import Worktree

_CACHES = (".cache", ".npm", ".cargo", ".gradle", ".m2", ".bun", ".yarn", ".nuget", ".ccache", "go/pkg")
_CACHE_VARIABLES = (
    "npm_config_cache",
    "GOCACHE",
    "UV_CACHE_DIR",
    "PIP_CACHE_DIR",
    "CCACHE_DIR",
    "XDG_CACHE_HOME",
)


@dataclass(frozen=True)
class SandboxedCommand:
    """What is needed to run one command in the sandbox, and to check up after it."""

    arguments: list[str]  # that go before the shell's
    environment: dict[str, str]
    withheld: set[str]  # variables
    policy: SandboxPolicy
    protected_files: ProtectedFileCheck
    buffer_copies: WritableBufferCopies


class Sandbox:
    def __init__(self, files: Files, project_root: Path, worktree: Worktree | None = None) -> None:
        self._root = files.root
        self._project_root = project_root
        self._worktree = worktree
        self._folder = project_dir(project_root) / "sandbox" / secrets.token_hex(4)
        self._short_folder: Path | None = None
        self._scanner = SecretFileScanner()
        self._project_scanner = SecretFileScanner()  # of the user's folder, for a worktree
        self._scanning = asyncio.Lock()
        self._unsaved = UnsavedCopies(files)
        self._shown_saved: set[Path] = set()

    async def backend(self, bounds: Bounds) -> SandboxBackend:
        if any(Path.home().resolve().is_relative_to(folder) for folder in bounds.folders):
            return SandboxBackend(
                problem="The workspace holds your home folder. Open a project's folder instead."
            )
        return await asyncio.to_thread(find_backend)

    async def wrap(
        self,
        backend: SandboxBackend,
        settings: Settings,
        bounds: Bounds,
        named: CommandLineFiles,
        *,
        writes: bool,
        writes_unsaved: bool,
        borrows: bool = True,
    ) -> SandboxedCommand:
        async with self._scanning:
            unsaved = await self._unsaved.make(self._folder / "unsaved") if backend.mounts else {}
            if writes:
                # A mounted file cannot be replaced. The command gets the saved one, and its change is merged.
                replaced = set(unsaved) if named.replaces_others else named.replaced | self._shown_saved
                unsaved = {path: copy for path, copy in unsaved.items() if path not in replaced}
                self._shown_saved = set()
            return await asyncio.to_thread(
                self._wrap, backend, settings, bounds, unsaved, writes, writes_unsaved, borrows
            )

    async def wrap_server(
        self, backend: SandboxBackend, settings: Settings, bounds: Bounds
    ) -> SandboxedCommand:
        """Make the sandbox for a language server, which only reads, and is sent the unsaved text."""
        async with self._scanning:
            return await asyncio.to_thread(
                self._wrap, backend, settings, bounds, {}, writes=False, writes_unsaved=False, borrows=True
            )

    def show_saved_once(self, paths: Collection[Path]) -> None:
        """Give the next command that may write these files as they are on the disk."""
        self._shown_saved.update(paths)

    async def close(self) -> None:
        self._unsaved.close()
        for folder in (self._folder, self._short_folder):
            if folder and folder.exists():
                await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)

    def _make_short_folder(self) -> Path:
        """Return the place for a temporary folder that no mount shows as /tmp.

        The data folder's path has a space on macOS, and leaves no room for the name of a socket.
        """
        socket_folder().mkdir(mode=0o700, exist_ok=True)
        require_private_folder()
        self._short_folder = socket_folder().resolve() / self._folder.name
        return self._short_folder

    def _wrap(
        self,
        backend: SandboxBackend,
        settings: Settings,
        bounds: Bounds,
        unsaved: dict[Path, Path],
        writes: bool,
        writes_unsaved: bool,
        borrows: bool,
    ) -> SandboxedCommand:
        home = Path.home().resolve()
        scratch = make_scratch(self._folder if backend.mounts else self._make_short_folder())
        programs = [Path(name).resolve() for name in os.get_exec_path(environ()) if os.path.isabs(name)]
        more = [(self._project_root / os.path.expanduser(name)).resolve() for name in settings.sandbox_write]
        folders = [*bounds.folders, *more]
        mount = None
        own_git: list[Path] = []
        if self._worktree:
            mount = mount_of(self._worktree, programs)
            if not borrows:
                mount = replace(mount, borrowed=())
            own_git = own_git_folders(self._worktree) if writes else []
            # A link that a command has put in the worktree must not make its target writable.
            folders = [path for path in map(mount.in_worktree, folders) if path.resolve() == path]
        writable = [folder for folder in (*folders, *own_git) if writes and folder.exists()]
        found = self._scanner.scan(bounds, [bounds.project[0], *bounds.folders])
        guarded = guarded_paths(bounds.folders, writable) if writes else []
        git = list(found.repositories)
        for repository in found.repositories:
            git += git_folders(repository)
        protected = [path for path in guarded + git if path not in own_git]
        outside = list(outside_the_project(bounds))
        hidden = [*found.hidden, *(path for path in outside if not self._project_root.is_relative_to(path))]
        if not backend.mounts:
            hidden.append(socket_folder().resolve())  # It holds other tasks' temporary folders.
        if mount:
            protected += [mount.project_top, *guarded_git_paths(own_git)]
            protected += (path for path in map(mount.in_worktree, programs) if self._root in path.parents)
            if not backend.mounts:
                # Nothing covers the user's own folder here.
                hidden += self._project_scanner.scan(bounds.original, [mount.project_top]).hidden
        protected = [Path(os.path.realpath(path)) for path in protected]
        read_only = [path for path in protected if _is_in(path, writable)]
        # What is guarded by its place must keep its place, and a mount cannot be renamed.
        placed = [*read_only, *(path for path in found.hidden if not is_secret_file(path.name))]
        placed += [config_dir(), data_dir()]
        pinned: set[Path] = set()
        for path in placed:
            if path.exists():
                pinned.update(parent for parent in path.parents if _takes_writes(parent, writable, read_only))
        unsaved = {path: copy for path, copy in unsaved.items() if not bounds.is_secret(path)}
        may_write = [path for path in unsaved if _is_in(path, writable) and not _is_in(path, read_only)]
        buffer_copies = WritableBufferCopies({path: unsaved[path] for path in may_write if writes_unsaved})
        readable = [folder for folder in bounds.readable if _is_in(folder, hidden)]
        if self._worktree:
            readable.append(self._worktree.borrowed)  # Git finds the project's history there.
        policy = SandboxPolicy(
            scratch,
            settings.sandbox_network,
            caches=[
                (home / name).resolve() for name in _CACHES if backend.overlays and (home / name).is_dir()
            ],
            visible=[
                bounds.project[0],
                *bounds.folders,
                *more,
                *git,
                *map(_prefix, programs),
                *map(Path, (sys.prefix, sys.base_prefix)),
            ],
            writable=[*writable, *(pinned - set(writable))],
            read_only=read_only,
            unsaved=unsaved | buffer_copies.copies,
            writable_unsaved=list(buffer_copies.copies),
            hidden=hidden,
            readable=readable,
            worktree=mount,
            overlays=backend.overlays,
            # Editable installs and copied virtual environments name the project's own path.
            working_folder=self._project_root if mount else None,
        )
        environment = backend.temporary_variables(scratch) | {"GIT_OPTIONAL_LOCKS": "0"}
        temporary = Path(environment["TMPDIR"])
        for variable in _CACHE_VARIABLES:
            usual = home / (".npm" if variable.startswith("npm") else ".cache")
            if not _is_in(Path(environ().get(variable) or usual).resolve(), [*policy.caches, *writable]):
                environment[variable] = str(temporary / ".cache" / variable)
        protected_files = ProtectedFileCheck(guarded, project_dir(self._project_root) / "set-aside", own_git)
        return SandboxedCommand(
            backend.arguments(policy),
            environment,
            secret_variables(environ()),
            policy,
            protected_files,
            buffer_copies,
        )


def _is_in(path: Path, folders: list[Path]) -> bool:
    return any(map(path.is_relative_to, folders))


def _takes_writes(path: Path, writable: list[Path], read_only: list[Path]) -> bool:
    """Tell whether the nearest listed folder at or above the path is a writable one."""
    for folder in (path, *path.parents):
        if folder in read_only:
            return False
        if folder in writable:
            return True
    return False


def _prefix(programs: Path) -> Path:
    """Return the folder to show for a folder of programs, since one in PREFIX/bin needs PREFIX/lib."""
    return programs.parent if programs.name == "bin" and len(programs.parts) > 3 else programs
