"""The sandbox on Linux. This reads the disk, so call it in a thread."""

import os
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path

from tenon.config.directories import data_dir
from tenon.workspace.sandbox.policy import SandboxPolicy, WorktreeMount

_Mount = tuple[Path, Sequence[object]]  # a place, and the arguments that say what goes there

# These hold most of the host's sockets, which a read-only mount would still let a command connect to.
_REPLACED = (Path("/tmp"), Path("/var/tmp"), Path("/run"))
_NEEDED = ("/run/current-system", "/run/systemd/resolve/stub-resolv.conf", "/run/resolvconf/resolv.conf")
_EMPTY_FOLDER = ["--tmpfs"]


def arguments(program: str, policy: SandboxPolicy) -> list[str]:
    empty = policy.scratch.with_name("empty")
    words: list[object] = [program, "--unshare-all"]
    if policy.network:
        words.append("--share-net")
    words += ["--cap-drop", "ALL"]
    words += ["--die-with-parent", "--new-session", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    for folder in filter(_is_real_folder, _REPLACED):
        words += ["--bind", policy.scratch, folder] if folder == _REPLACED[0] else ["--tmpfs", folder]
    mounts: list[_Mount] = [(Path(path), ["--ro-bind-try", path]) for path in _NEEDED]
    for path in policy.visible:
        if _is_replaced(path) and path not in _REPLACED:
            mounts.append((path, ["--ro-bind-try", path]))
    if policy.worktree:
        mounts.append((policy.worktree.top, ["--ro-bind", policy.worktree.top]))
        mounts += _borrowed_packages(policy.worktree, policy.overlays)
    mounts += [(path, ["--overlay-src", path, "--tmp-overlay"]) for path in policy.caches]
    mounts += [(path, ["--bind", path]) for path in policy.writable]
    mounts += [(path, ["--ro-bind-try", path]) for path in policy.read_only]
    for path, copy in policy.unsaved.items():
        mounts.append((path, ["--bind" if path in policy.writable_unsaved else "--ro-bind", copy]))
    shown = [path for path, _ in mounts]
    hidden = {*policy.hidden, *_host_sockets()}
    hidden = {path for path in hidden if not _is_replaced(path) or any(map(path.is_relative_to, shown))}
    folders = [path for path in hidden if path.is_dir()]
    files = (path for path in hidden if not (path in folders or _is_inside(path, folders, shown)))
    mounts += [(path, _EMPTY_FOLDER) for path in folders]
    mounts += [(path, ["--ro-bind", empty]) for path in files if os.path.exists(path)]
    mounts += [(path, ["--ro-bind-try", path]) for path in policy.readable]
    if policy.worktree:
        mounts = _at_both_paths(mounts, policy.worktree)
    # A mount covers those made before it below the same place, so the shallowest go first.
    for path, how in sorted(mounts, key=lambda mount: len(mount[0].parts)):
        words += [*how, path]
    for path, how in mounts:
        if how == _EMPTY_FOLDER:
            words += ["--remount-ro", path]
    if policy.working_folder:
        words += ["--chdir", policy.working_folder]
    return [*map(str, words), "--"]


def _borrowed_packages(worktree: WorktreeMount, overlays: bool) -> Iterator[_Mount]:
    for name in worktree.borrowed:
        source = worktree.project_top / name
        if overlays and name.name == "node_modules":
            # Vite and others fail unless they can keep their caches there.
            yield worktree.top / name, ["--overlay-src", source, "--tmp-overlay"]
        else:
            yield worktree.top / name, ["--ro-bind", source]


def _at_both_paths(mounts: list[_Mount], worktree: WorktreeMount) -> list[_Mount]:
    """Repeat the worktree's mounts at the project's path, where they replace the project's own."""
    result = []
    for path, how in mounts:
        if path.is_relative_to(worktree.top):
            result += [(path, how), (worktree.in_project(path), how)]
        elif not path.is_relative_to(worktree.project_top) or path.is_relative_to(data_dir()):
            result.append((path, how))
    return result


def _is_real_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _is_replaced(path: Path) -> bool:
    return any(map(path.is_relative_to, _REPLACED))


def _is_inside(path: Path, hidden: list[Path], shown: list[Path]) -> bool:
    """Tell whether the nearest mount above the path already hides it."""
    for folder in path.parents:
        if folder in hidden:
            return True
        if folder in shown:
            return False
    return False


def _host_sockets() -> Iterator[Path]:
    try:
        rows = Path("/proc/net/unix").read_bytes().split(b"\n")
    except OSError:
        return
    for name in {os.fsdecode(b"/" + row.partition(b" /")[2]) for row in rows if b" /" in row}:
        try:
            if stat.S_ISSOCK(os.stat(name).st_mode):
                yield Path(os.path.realpath(name))
        except OSError:
            continue
