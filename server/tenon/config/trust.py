"""A folder's settings, MCP servers and hooks take effect only as they were when the user trusted them."""

import hashlib
import tomllib
from collections.abc import Mapping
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


class SkippedWarning(str):
    """A warning that a file is not trusted. A turn tells of all such files at once instead."""


class UntrustedError(Exception):
    def __init__(self, name: str) -> None:
        super().__init__(
            f"Skipped {name}: it is new or has changed. Read it, then run `tenon trust` to use it."
        )


def trust(root: Path, files: Mapping[str, bytes], hooks: Mapping[str, str]) -> None:
    """Trust this content of the project's files, and these texts of its hooks. Both are keyed by name."""
    trusted = {
        "files": {name: _digest(data) for name, data in files.items()},
        "denied": _denied_in(files.get(PROJECT_CONFIG)),
        "hooks": {name: _digest(text.encode()) for name, text in hooks.items()},
    }
    save_store(_trust_file(root), trusted)


def is_trusted(root: Path, name: str, data: bytes) -> bool:
    digests: dict[str, str] = load_store(_trust_file(root)).get("files", {})
    return digests.get(name) == _digest(data)


def are_trusted_hooks(root: Path, name: str, text: str) -> bool:
    """Tell whether these hooks are trusted, whatever else Claude Code has written into their file."""
    digests: dict[str, str] = load_store(_trust_file(root)).get("hooks", {})
    return digests.get(name) == _digest(text.encode())


def read_trusted(root: Path, name: str) -> str | None:
    """Return the file's text, or None if there is no such file. Raise `UntrustedError` if it has changed."""
    data = read_if_file(root / name)
    if data is None:
        return None
    if not is_trusted(root, name, data):
        raise UntrustedError(name)
    return decode(data)[0]


def denied_commands(root: Path) -> list[str]:
    """Return the project's `deny_commands`, both as trusted and as they are now. They only restrict."""
    as_trusted = _strings(load_store(_trust_file(root)).get("denied"))
    return [*as_trusted, *_denied_in(read_if_file(root / PROJECT_CONFIG))]


def _trust_file(root: Path) -> Path:
    return project_dir(root) / "trust.json"


def _denied_in(config: bytes | None) -> list[str]:
    text, _ = decode(config or b"")
    try:
        return _strings(tomllib.loads(text).get("deny_commands"))
    except tomllib.TOMLDecodeError:
        return []


def _strings(value: object) -> list[str]:
    return [entry for entry in value if isinstance(entry, str)] if isinstance(value, list) else []


def read_if_file(path: Path) -> bytes | None:
    try:
        return path.read_bytes() if path.is_file() else None
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check its permissions.") from None


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
