"""Reads the MCP files, in the spellings of the tools that users come from."""

import io
import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError

from tenon.config.places import config_dir
from tenon.config.store import read_text
from tenon.config.trust import PROJECT_MCP_FILES, Untrusted, read_trusted
from tenon.core.errors import UsageError
from tenon.mcp.variables import expand

_TRANSPORTS = {"stdio": "stdio", "sse": "sse", "http": "http", "streamablehttp": "http"}
_LONGEST_IN_SECONDS = 3600  # Some tools count in milliseconds.


class _Entry(BaseModel):
    model_config = ConfigDict(defer_build=True, coerce_numbers_to_str=True)

    type: str = Field("", validation_alias=AliasChoices("type", "transportType"))
    command: str = ""
    args: list[str] = []
    env: dict[str, str | bool | None] = {}
    env_file: str = Field("", validation_alias="envFile")
    cwd: str = ""
    url: str = Field("", validation_alias=AliasChoices("url", "serverUrl", "httpUrl"))
    headers: dict[str, str] = {}
    auto_approve: list[str] = Field([], validation_alias="autoApprove")
    always_allow: list[str] = Field([], validation_alias="alwaysAllow")
    timeout: float = Field(60, gt=0, allow_inf_nan=False)


@dataclass(frozen=True)
class Address:
    """How to reach a server. When this changes, the server restarts."""

    transports: tuple[str, ...]  # to try in order
    command: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    cwd: Path = Path()
    url: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class ServerConfig:
    name: str
    address: Address | None = None  # None if the entry is disabled or wrong
    error: str = ""
    auto_approve: tuple[str, ...] = ()
    timeout: float = 60


def user_file() -> Path:
    return config_dir() / "mcp.json"


def load(root: Path) -> tuple[dict[str, ServerConfig], list[str]]:
    """The servers by name, and what is wrong with whole files. A project's entry replaces the user's."""
    servers, warnings = {}, []
    for name in (None, *reversed(PROJECT_MCP_FILES)):
        label = name or str(user_file())
        try:
            text = read_trusted(root, name) if name else read_if_there(user_file())
            for server, entry in entries(parse(text or "", label), label).items():
                servers[server] = _configure(server, entry, label, root, needs_trust=name is not None)
        except (Untrusted, UsageError) as error:
            warnings.append(str(error))
    return dict(sorted(servers.items())), warnings


def env_files(root: Path) -> list[str]:
    """Those that the project's MCP files name. A variable such as NODE_OPTIONS can run code."""
    names = []
    for name in PROJECT_MCP_FILES:
        try:
            listed = entries(parse(read_if_there(root / name), name), name)
        except UsageError:
            continue  # `load` reports it.
        for entry in listed.values():
            try:
                if written := _validated(entry).env_file:
                    names.append(_env_file_name(written, root))
            except UsageError:
                continue
    return names


def read_if_there(path: Path) -> str:
    try:
        return read_text(path)
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check its permissions.") from None


def parse(text: str, label: str) -> dict[str, Any]:
    try:
        document = json.loads(text.strip() or "{}")  # far quicker than json5
    except (ValueError, RecursionError):
        import json5

        try:
            document = json5.loads(text)
        except (ValueError, RecursionError) as error:
            where = re.sub(r"^<string>:(\d+)", r"line \1:", str(error))
            raise UsageError(f"{label} is not valid JSON, {where}. Fix it to use its servers.") from None
    if not isinstance(document, dict):
        raise UsageError(f'{label} must hold an object, such as {{"mcpServers": {{}}}}.')
    return document


def entries(document: Mapping[str, Any], label: str) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key in ("servers", "mcpServers"):
        if not isinstance(listed := document.get(key) or {}, dict):
            raise UsageError(f"In {label}, `{key}` must be an object that maps names to servers.")
        found |= listed
    return found


def _configure(name: str, written: Any, label: str, root: Path, *, needs_trust: bool) -> ServerConfig:
    if isinstance(written, dict) and (written.get("disabled") or written.get("enabled") is False):
        return ServerConfig(name)
    try:
        entry = _validated(written)
        address = _address(entry, root, _read_env_file(entry.env_file, root, needs_trust))
    except Untrusted as error:
        return ServerConfig(name, error=str(error))
    except UsageError as error:
        return ServerConfig(name, error=f"{error} The entry is in {label}.")
    timeout = entry.timeout / 1000 if entry.timeout > _LONGEST_IN_SECONDS else entry.timeout
    return ServerConfig(name, address, "", (*entry.auto_approve, *entry.always_allow), timeout)


def _validated(written: Any) -> _Entry:
    if not isinstance(written, dict):
        raise UsageError("A server must be an object with a `command` or a `url`.")
    try:
        return _Entry.model_validate({key: value for key, value in written.items() if value is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        raise UsageError(f"`{problem['loc'][0]}`: {problem['msg']}.") from None


def _address(entry: _Entry, root: Path, from_file: dict[str, str]) -> Address:
    def filled(text: str) -> str:
        return expand(text, root, {**os.environ, **from_file})

    transport = _TRANSPORTS.get(re.sub(r"[-_]", "", entry.type).lower())
    if entry.type and not transport:
        raise UsageError(f"The type `{entry.type}` is unknown: use stdio, http or sse.")
    if entry.command and transport in (None, "stdio"):
        command = tuple(os.path.expanduser(filled(word)) for word in (entry.command, *entry.args))
        env = {
            key: filled(value) if isinstance(value, str) else json.dumps(value)
            for key, value in entry.env.items()
            if value is not None
        }
        return Address(("stdio",), command, from_file | env, root / os.path.expanduser(filled(entry.cwd)))
    if entry.url and transport != "stdio":
        if not re.match(r"https?://", url := filled(entry.url), re.IGNORECASE):
            raise UsageError("`url` must start with http:// or https://.")
        headers = {key: filled(value).strip() for key, value in entry.headers.items()}
        return Address((transport,) if transport else ("http", "sse"), url=url, headers=headers)
    raise UsageError("A server needs a `command` (for stdio) or a `url` (for http and sse).")


def _env_file_name(written: str, root: Path) -> str:
    path = root / os.path.expanduser(expand(written, root, os.environ))
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()


def _read_env_file(written: str, root: Path, needs_trust: bool) -> dict[str, str]:
    if not written:
        return {}
    name = _env_file_name(written, root)
    if not os.path.isfile(root / name):
        raise UsageError(f"The envFile {name} does not exist.")
    from dotenv import dotenv_values

    text = read_trusted(root, name) if needs_trust else read_if_there(root / name)
    values = dotenv_values(stream=io.StringIO(text), interpolate=False)
    return {key: value for key, value in values.items() if value is not None}
