"""Reads the MCP files, in the spellings of the tools that users come from."""

import io
import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError

from tenon.config.directories import config_dir, project_folders
from tenon.config.json_files import read_if_there, table_at
from tenon.config.trust import PROJECT_MCP_FILES, SkippedWarning, UntrustedError, read_trusted
from tenon.core.client_environment import environ
from tenon.core.errors import UsageError
from tenon.mcp.config_formats import LONGEST_IN_SECONDS, is_shared_settings_file, read_mcp_file
from tenon.mcp.inputs import InputVariable, declared, values_for
from tenon.mcp.variables import expand

_TRANSPORTS = {"stdio": "stdio", "sse": "sse", "http": "http", "streamablehttp": "http"}
_SECRET = re.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL", re.IGNORECASE)


class _OAuth(BaseModel):
    model_config = ConfigDict(defer_build=True, coerce_numbers_to_str=True)

    client_id: str = Field("", validation_alias=AliasChoices("clientId", "client_id", "CLIENT_ID"))
    secret: str = Field("", validation_alias=AliasChoices("clientSecret", "client_secret", "CLIENT_SECRET"))
    port: int = Field(0, ge=0, le=65535, validation_alias="callbackPort")
    scopes: list[str] | str = []


class _Entry(BaseModel):
    model_config = ConfigDict(defer_build=True, coerce_numbers_to_str=True)

    type: str = Field("", validation_alias=AliasChoices("type", "transportType"))
    command: str = ""
    args: list[str] = []
    env: dict[str, str | bool | None] = {}
    env_file: str = Field("", validation_alias="envFile")
    inherit_env: list[str] = Field([], validation_alias="inheritEnv")
    cwd: str = ""
    url: str = Field("", validation_alias=AliasChoices("url", "serverUrl", "httpUrl"))
    headers: dict[str, str] = {}
    headers_helper: str = Field("", validation_alias="headersHelper")
    oauth: _OAuth | bool | str = Field(False, validation_alias=AliasChoices("oauth", "auth"))
    auto_approve: list[str] = Field([], validation_alias="autoApprove")
    always_allow: list[str] = Field([], validation_alias="alwaysAllow")
    include_tools: list[str] | None = Field(None, validation_alias="includeTools")
    exclude_tools: list[str] = Field([], validation_alias="excludeTools")
    timeout: float = Field(60, gt=0, allow_inf_nan=False)


@dataclass(frozen=True)
class OAuthClientConfig:
    """For a server whose sign-in takes only clients that were registered by hand."""

    id: str
    secret: str = field(repr=False)
    port: int  # that the browser comes back to; 0 for any
    scopes: tuple[str, ...]


@dataclass(frozen=True)
class TransportConfig:
    """How to reach a server. When this changes, the server restarts."""

    transports: tuple[str, ...]  # to try in order
    command: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    cwd: Path = Path()
    url: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)
    client: OAuthClientConfig | None = None
    headers_helper: str = ""  # a shell command, which runs in `cwd` with `env`
    inherits_secrets: bool = False  # whether its program gets Tenon's secret variables too


@dataclass(frozen=True)
class ServerConfig:
    name: str
    address: TransportConfig | None = None  # None if the entry is disabled or wrong
    error: str = ""
    auto_approve: tuple[str, ...] = ()
    timeout: float = 60
    inputs: tuple[InputVariable, ...] = ()
    include_tools: tuple[str, ...] | None = None  # None for all
    exclude_tools: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    def allows(self, tool: str) -> bool:
        is_included = self.include_tools is None or tool in self.include_tools
        return is_included and tool not in self.exclude_tools


def inherited_variables(address: TransportConfig) -> dict[str, str]:
    """Return those of the client's variables that a server's program or its `headersHelper` gets."""
    return {
        name: value
        for name, value in environ().items()
        if address.inherits_secrets or not _SECRET.search(name)
    }


def user_file() -> Path:
    return config_dir() / "mcp.json"


def load(root: Path) -> tuple[dict[str, ServerConfig], list[str]]:
    """Return the servers by name, and what is wrong with whole files.

    A project's entry replaces the user's of the same name.
    """
    servers = {}
    warnings: list[str] = []
    for name in (None, *reversed(PROJECT_MCP_FILES)):
        label = name or str(user_file())
        try:
            if name and is_shared_settings_file(name) and not _project_entries(root, name):
                continue  # Nothing in it concerns Tenon, so it needs no trust.
            text = read_trusted(root, name) if name else read_if_there(user_file())
            document = read_mcp_file(text or "", label).document
            file = root / name if name else user_file()
            listed = entries_in_force(document, label, root)
            values = values_for(file, document) if listed else {}
            for server, entry in listed.items():
                config = _configure(server, entry, label, root, values, needs_trust=name is not None)
                servers[server] = replace(config, inputs=_inputs(entry, file, document))
        except UntrustedError as error:
            warnings.append(SkippedWarning(error))
        except UsageError as error:
            warnings.append(str(error))
    return dict(sorted(servers.items())), warnings


def env_file_of(entry: Any, root: Path) -> str:
    """Return the name of the entry's env file, if it has one. A variable like NODE_OPTIONS can run code."""
    try:
        written = _validated(entry).env_file
        return _env_file_name(written, root) if written else ""
    except UsageError:
        return ""  # `load` reports it.


def entries(document: Mapping[str, Any], label: str) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key in ("servers", "mcpServers"):
        listed = document.get(key) or {}
        if not isinstance(listed, dict):
            raise UsageError(f"In {label}, `{key}` must be an object that maps names to servers.")
        found |= listed
    return found


def entries_in_force(document: Mapping[str, Any], label: str, root: Path) -> dict[str, Any]:
    """Return the file's servers, with those that it lists for this folder only."""
    listed = entries(document, label)
    for folder in project_folders(root):
        listed |= entries(table_at(document, "projects", folder.as_posix()), label)
    return listed


def _project_entries(root: Path, name: str) -> dict[str, Any]:
    """Return the servers in one of the project's files, whether or not it is trusted."""
    file = read_mcp_file(read_if_there(root / name), name)
    return entries_in_force(file.document, name, root)


def flattened(entry: dict[str, Any]) -> dict[str, Any]:
    """Return the entry without a `transport` key. Cline nests the address there, and others the type."""
    rest = dict(entry)
    transport = rest.pop("transport", None)
    if isinstance(transport, dict):
        return rest | transport
    if transport:
        return {"type": transport} | rest
    return rest


def _inputs(entry: Any, file: Path, document: dict[str, Any]) -> tuple[InputVariable, ...]:
    names = dict.fromkeys(re.findall(r"\$\{input:([^}]*)\}", json.dumps(entry, ensure_ascii=False)))
    declarations = declared(document)
    inputs = []
    for name in names:
        description = declarations.get(name, {}).get("description") or name
        inputs.append(InputVariable(file, name, str(description)))
    return tuple(inputs)


def _configure(
    name: str, written: Any, label: str, root: Path, inputs: dict[str, str], *, needs_trust: bool
) -> ServerConfig:
    if isinstance(written, dict) and (written.get("disabled") or written.get("enabled") is False):
        return ServerConfig(name)
    unset: set[str] = set()
    try:
        entry = _validated(written)
        from_file = _read_env_file(entry.env_file, root, needs_trust)
        address = _address(entry, root, from_file, inputs, unset)
    except UntrustedError as error:
        return ServerConfig(name, error=str(error))
    except UsageError as error:
        return ServerConfig(name, error=f"{error} The entry is in {label}.", warnings=_unset_warnings(unset))
    if address.headers_helper:
        about = {"CLAUDE_CODE_MCP_SERVER_NAME": name, "CLAUDE_CODE_MCP_SERVER_URL": address.url}
        # The user's own helper often needs a token to get another. A project's must name what it needs.
        address = replace(address, env={**address.env, **about}, inherits_secrets=not needs_trust)
    timeout = entry.timeout / 1000 if entry.timeout > LONGEST_IN_SECONDS else entry.timeout
    return ServerConfig(
        name,
        address,
        auto_approve=(*entry.auto_approve, *entry.always_allow),
        timeout=timeout,
        include_tools=None if entry.include_tools is None else tuple(entry.include_tools),
        exclude_tools=tuple(entry.exclude_tools),
        warnings=_unset_warnings(unset),
    )


def _unset_warnings(unset: set[str]) -> tuple[str, ...]:
    return tuple(
        f"The variable {name} is not set, so it stays as written. Set it, or write ${{{name}:-default}}."
        for name in sorted(unset)
    )


def _validated(written: Any) -> _Entry:
    if not isinstance(written, dict):
        raise UsageError("A server must be an object with a `command` or a `url`.")
    given = {key: value for key, value in flattened(written).items() if value is not None}
    try:
        return _Entry.model_validate(given)
    except ValidationError as error:
        problem = error.errors()[0]
        raise UsageError(f"`{problem['loc'][0]}`: {problem['msg']}.") from None


def _address(
    entry: _Entry, root: Path, from_file: dict[str, str], inputs: dict[str, str], unset: set[str]
) -> TransportConfig:
    """Fill in the entry's variables. The names of those with no value are added to `unset`."""
    variables = {**environ(), **from_file, **inputs}

    def filled(text: str) -> str:
        return expand(text, root, variables, unset)

    def environment() -> dict[str, str]:
        inherited = {name: environ()[name] for name in entry.inherit_env if name in environ()}
        written = {
            key: filled(value) if isinstance(value, str) else json.dumps(value)
            for key, value in entry.env.items()
            if value is not None
        }
        return inherited | from_file | written

    transport = _TRANSPORTS.get(re.sub(r"[-_]", "", entry.type).lower())
    if entry.type and not transport:
        raise UsageError(f"The type `{entry.type}` is unknown: use stdio, http or sse.")
    if entry.command and transport in (None, "stdio"):
        command = tuple(os.path.expanduser(filled(word)) for word in (entry.command, *entry.args))
        # A program such as mcp-remote fills in its arguments from the entry's `env` itself.
        unset.difference_update(entry.env)
        return TransportConfig(
            ("stdio",), command, environment(), root / os.path.expanduser(filled(entry.cwd))
        )
    if entry.url and transport != "stdio":
        url = filled(entry.url)
        if not re.match(r"https?://", url, re.IGNORECASE):
            raise UsageError("`url` must start with http:// or https://.")
        headers = {key: filled(value).strip() for key, value in entry.headers.items()}
        client = None
        oauth = entry.oauth
        if isinstance(oauth, _OAuth) and oauth.client_id:
            scopes = oauth.scopes.split() if isinstance(oauth.scopes, str) else oauth.scopes
            client = OAuthClientConfig(
                filled(oauth.client_id), filled(oauth.secret), oauth.port, tuple(scopes)
            )
        return TransportConfig(
            (transport,) if transport else ("http", "sse"),
            env=environment() if entry.headers_helper else {},
            cwd=root,
            url=url,
            headers={key: value for key, value in headers.items() if value},
            client=client,
            headers_helper=entry.headers_helper,
        )
    raise UsageError("A server needs a `command` (for stdio) or a `url` (for http and sse).")


def _env_file_name(written: str, root: Path) -> str:
    path = root / os.path.expanduser(expand(written, root, environ()))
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
