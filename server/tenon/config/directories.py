"""Where Tenon keeps its settings and data, and where Codex keeps its own."""

import contextlib
import hashlib
import os
import stat
from itertools import takewhile
from pathlib import Path

_pinned: dict[str, Path] = {}


def pin_directories() -> None:
    """Keep Tenon's folders where they are now, whatever becomes of the variables that name them."""
    _pinned.update(config=config_dir(), data=data_dir())


def config_dir() -> Path:
    if _pinned:
        return _pinned["config"]
    home = os.environ.get("TENON_HOME")
    if home:
        return Path(home).expanduser().resolve()
    import platformdirs

    return platformdirs.user_config_path("tenon", appauthor=False).resolve()


def data_dir() -> Path:
    if _pinned:
        return _pinned["data"]
    if os.environ.get("TENON_HOME"):
        return config_dir()
    import platformdirs

    return platformdirs.user_data_path("tenon", appauthor=False).resolve()


def codex_home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")


def project_dir(root: Path) -> Path:
    """Return the folder that holds one workspace's tasks, checkpoints and rules."""
    return data_dir() / "projects" / hashlib.sha256(os.fsencode(root)).hexdigest()[:16]


def log_file() -> Path:
    return data_dir() / "tenon.log"


def make_private_dir(path: Path) -> Path:
    """Create a folder that other users cannot open, since logs and checkpoints hold the user's code."""
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    data = data_dir()
    # The folders on the way may have been made beforehand, and `mkdir` leaves its parents open.
    for folder in takewhile(lambda folder: folder.is_relative_to(data), (path, *path.parents)):
        with contextlib.suppress(OSError):
            mode = folder.stat().st_mode
            is_shared_on_purpose = mode & stat.S_ISVTX  # as /tmp is
            if mode & 0o077 and not is_shared_on_purpose:
                folder.chmod(stat.S_IMODE(mode) & ~0o077)
    return path


def project_folders(root: Path) -> list[Path]:
    """Return the folders from the repository's root down to the workspace's.

    A repository of dotfiles in the home folder does not count.
    """
    home = Path.home().resolve()
    ancestors = list(takewhile(lambda folder: folder != home, (root, *root.parents)))
    for index, folder in enumerate(ancestors):
        if os.path.lexists(folder / ".git"):
            return ancestors[: index + 1][::-1]
    return [root]
