"""Finds secret files and variables, reading a folder again only when it has changed. This blocks."""

import contextlib
import os
import re
import sys
import time
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from tenon.config.directories import config_dir, data_dir
from tenon.ipc.address import key_file, socket_folder
from tenon.text.secrets.heuristics import may_name_a_secret
from tenon.workspace.bounds import Bounds
from tenon.workspace.secret_names import is_settings_file, may_be_secret

_AT_HOME = """
    .ssh .gnupg .aws .azure .kube .oci .terraform.d .password-store .pki .mozilla .thunderbird
    .docker/config.json .cargo/credentials .cargo/credentials.toml .gem/credentials .m2/settings.xml
    .gradle/gradle.properties .cache/huggingface/token .cache/huggingface/stored_tokens .yarnrc.yml
    .config/gcloud .config/gh .config/glab-cli .config/git/credentials .config/github-copilot .config/op
    .config/rclone .config/containers/auth.json .config/google-chrome .config/chromium .config/Code
    .local/share/keyrings .claude.json .claude/.credentials.json .codex .cline/data .gemini/oauth_creds.json
    .cursor/mcp.json .bash_history .zsh_history Library/Keychains Library/Cookies
""".split()  # noqa: SIM905
# Tenon's usual folders still hold the user's keys while TENON_HOME names another.
_AT_HOME += [".config/tenon", ".local/share/tenon", "Library/Application Support/tenon"]
_PASSWORD_IN_URL = re.compile(r"://[^/\s@]*:[^/\s@]+@")
# What is installed holds certificates and test keys that it needs, and is often ignored only as noise.
_INSTALLED = {"node_modules", "site-packages", "__pycache__"}
_MARKS_INSTALLED = {"pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"}
_SETTLED = 2 * 10**9  # nanoseconds after which a folder's time is sure to change with its entries


def secret_variables(environment: Mapping[str, str]) -> set[str]:
    return {
        name
        for name, value in environment.items()
        if may_name_a_secret(name) or _PASSWORD_IN_URL.search(value)
    }


def _own_places() -> list[Path]:
    """Return Tenon's settings and data, and what a command would need in order to talk to the server."""
    # Only what exists can be hidden, and a server may start while the command runs.
    with contextlib.suppress(OSError):  # Then no server can listen there either.
        socket_folder().mkdir(mode=0o700, exist_ok=True)
    return [config_dir(), data_dir(), key_file(), socket_folder().resolve()]


def outside_the_project(bounds: Bounds) -> Iterator[Path]:
    home = Path.home().resolve()
    yield from _own_places()
    yield from (Path(os.path.realpath(home / name)) for name in _AT_HOME if os.path.exists(home / name))
    for name in filter(may_be_secret, os.listdir(home) if home.is_dir() else ()):
        if bounds.is_secret(home / name) and os.path.isfile(home / name):
            yield Path(os.path.realpath(home / name))


@dataclass
class SecretScanResult:
    hidden: list[Path] = field(default_factory=list)
    repositories: list[Path] = field(default_factory=list)  # each `.git`
    settings: list[Path] = field(default_factory=list)  # files that may hold a secret among other values
    names: int = 0  # how many were looked at


@dataclass
class _Folder(SecretScanResult):
    time: int = 0
    below: list[str] = field(default_factory=list)


class SecretFileScanner:
    def __init__(self) -> None:
        self._folders: dict[str, _Folder] = {}
        self._rules: object = None

    def is_surely_current(self, most_folders: int) -> bool:
        """Tell whether a scan would find the same as the last one. With too many folders, say no."""
        if not 0 < len(self._folders) <= most_folders:
            return False
        try:
            return all(folder.time == os.stat(name).st_ctime_ns for name, folder in self._folders.items())
        except OSError:
            return False

    def scan(self, bounds: Bounds, tops: list[Path], most_names: int = sys.maxsize) -> SecretScanResult:
        """Go through the shallowest folders first, until they have held `most_names` entries."""
        rules = bounds.ignore_rules()
        if self._rules != rules:
            self._folders = {}
            self._rules = rules
        found = SecretScanResult()
        waiting = deque(map(str, tops))
        known = self._folders
        self._folders = {}
        while waiting and found.names < most_names:
            name = waiting.popleft()
            if name in self._folders:
                continue
            try:
                folder = known.get(name)
                if folder is None or folder.time != os.stat(name).st_ctime_ns:
                    folder = _read(name, bounds, has_rules=bool(rules))
            except PermissionError:
                found.hidden.append(Path(name))  # Its owner's command could make it readable again.
                continue
            except OSError:
                continue
            self._folders[name] = folder
            found.hidden += folder.hidden
            found.repositories += folder.repositories
            found.settings += folder.settings
            waiting += folder.below
            found.names += folder.names
        return found


def _read(name: str, bounds: Bounds, *, has_rules: bool) -> _Folder:
    changed = os.stat(name).st_ctime_ns
    folder = _Folder(time=changed if time.time_ns() - changed > _SETTLED else 0)
    with os.scandir(name) as listed:
        entries = list(listed)
    folder.names = len(entries)
    if Path(name) not in bounds.project and any(entry.name in _MARKS_INSTALLED for entry in entries):
        return folder
    every_name = may_be_secret(os.path.basename(name))  # such as .docker, for its config.json
    for entry in entries:
        is_folder = entry.is_dir(follow_symlinks=False)
        is_suspect = (
            every_name or may_be_secret(entry.name) or (has_rules and bounds.may_be_ignored(entry.path))
        )
        if entry.name == ".git":
            folder.repositories.append(Path(entry.path))
        elif entry.name in _INSTALLED or (is_folder and is_suspect and is_installed(entry.path)):
            continue
        elif is_suspect and bounds.is_secret(Path(entry.path)):
            folder.hidden.append(Path(os.path.realpath(entry.path)))
        elif is_folder:
            folder.below.append(entry.path)
        elif not (entry.is_file(follow_symlinks=False) or entry.is_symlink()):
            folder.hidden.append(Path(entry.path))  # a socket or a pipe
        elif is_settings_file(entry.path):
            folder.settings.append(Path(entry.path))
    return folder


def is_installed(folder: str) -> bool:
    return any(os.path.lexists(os.path.join(folder, mark)) for mark in _MARKS_INSTALLED)
