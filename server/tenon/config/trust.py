"""A folder's settings, MCP servers and hooks take effect only as they were at `tenon trust`."""

import hashlib
import tomllib
from collections.abc import Sequence
from pathlib import Path

from tenon.config.directories import project_dir
from tenon.config.store import load_store, save_store
from tenon.core.errors import UsageError
from tenon.text.encoding import decode

PROJECT_CONFIG = ".tenon/config.toml"
# Where names clash, the first file wins.
PROJECT_MCP_FILES = (
    ".tenon/mcp.json",
    ".mcp.json",
    ".vscode/mcp.json",
    ".cursor/mcp.json",
    ".codex/config.toml",
    ".gemini/settings.json",
)
PROJECT_HOOK_FILES = (".tenon/hooks.json", ".claude/settings.json", ".claude/settings.local.json")
PROJECT_FILES = (PROJECT_CONFIG, *PROJECT_MCP_FILES)


class UntrustedError(Exception):
    def __init__(self, name: str) -> None:
        super().__init__(
            f"Skipped {name}: it is new or has changed. Read it, then run `tenon trust` to use it."
        )


def trust(root: Path, env_files: Sequence[str] = (), hooks: Sequence[tuple[str, str]] = ()) -> list[str]:
    """Trusts the project's files as they are now, and gives their names. `hooks` has names with texts."""
    names = (*PROJECT_FILES, *env_files)
    digests = {name: _digest(data) for name in names if (data := _read(root / name)) is not None}
    of_hooks = {name: _digest(text.encode()) for name, text in hooks}
    save_store(
        project_dir(root) / "trust.json", {"files": digests, "denied": _denied_now(root), "hooks": of_hooks}
    )
    return [*digests, *of_hooks]


def are_trusted_hooks(root: Path, name: str, text: str) -> bool:
    """Apart from their file, since Claude Code keeps writing other things into that."""
    return bool(
        load_store(project_dir(root) / "trust.json").get("hooks", {}).get(name) == _digest(text.encode())
    )


def read_trusted(root: Path, name: str) -> str | None:
    """The file's text, or None if there is no such file."""
    data = _read(root / name)
    if data is None:
        return None
    if load_store(project_dir(root) / "trust.json").get("files", {}).get(name) != _digest(data):
        raise UntrustedError(name)
    return decode(data)[0]


def denied_commands(root: Path) -> list[str]:
    """The project's `deny_commands`, both as trusted and as they are now. They only restrict."""
    return [*_strings(load_store(project_dir(root) / "trust.json").get("denied")), *_denied_now(root)]


def _denied_now(root: Path) -> list[str]:
    try:
        return _strings(tomllib.loads(decode(_read(root / PROJECT_CONFIG) or b"")[0]).get("deny_commands"))
    except tomllib.TOMLDecodeError:
        return []


def _strings(value: object) -> list[str]:
    return [one for one in value if isinstance(one, str)] if isinstance(value, list) else []


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes() if path.is_file() else None
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check its permissions.") from None


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
