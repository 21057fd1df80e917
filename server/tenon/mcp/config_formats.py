"""Translates the MCP servers in Codex's and Gemini's settings into Tenon's own entries."""

import json
import tomllib
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

from tenon.config.json_files import parse, table_at
from tenon.core.errors import UsageError
from tenon.mcp.variables import escape
from tenon.text.display import one_line

LONGEST_IN_SECONDS = 3600  # A greater `timeout` counts as milliseconds.

Entry = dict[str, Any]

_CODEX_KEYS = {
    "command": "command",
    "args": "args",
    "env": "env",
    "cwd": "cwd",
    "url": "url",
    "http_headers": "headers",
    "enabled": "enabled",
}
# Tenon fills in no variables here, so these need no escaping.
_CODEX_PLAIN_KEYS = {
    "http_headers_helper": "headersHelper",
    "enabled_tools": "includeTools",
    "disabled_tools": "excludeTools",
}
_CODEX_OAUTH_KEYS = {
    "client_id": "clientId",
    "client_secret": "clientSecret",
    "callback_port": "callbackPort",
}
_GEMINI_KEYS = ("command", "args", "env", "cwd", "url", "type", "headers", "includeTools", "excludeTools")
_GEMINI_OAUTH_KEYS = ("clientId", "clientSecret", "scopes")


@dataclass
class McpFile:
    """A file's content in the form of Tenon's `mcp.json`."""

    document: dict[str, Any]
    left_out: dict[str, list[str]] = field(default_factory=dict)  # the untranslated keys of each server

    def note(self, server: str) -> str:
        """Name the server's keys that Tenon does not use, or return an empty string if there are none."""
        keys = ", ".join(f"`{one_line(key)}`" for key in self.left_out.get(server, ()))
        return f"Tenon does not use {keys} of the server {one_line(server)}" if keys else ""


def is_shared_settings_file(label: str) -> bool:
    """Tell whether this is Codex's or Gemini's file, which holds other settings too."""
    return PurePath(label).name in ("config.toml", "settings.json")


def read_mcp_file(text: str, label: str) -> McpFile:
    """Parse a file in the dialect that its name shows. `label` is its path."""
    if not is_shared_settings_file(label):
        return McpFile(parse(text, label))
    is_codex = label.endswith(".toml")
    settings = _parse_toml(text, label) if is_codex else parse(text, label)
    key = "mcp_servers" if is_codex else "mcpServers"
    written = settings.get(key) or {}
    if not isinstance(written, dict):
        raise UsageError(f"In {label}, `{key}` must map names to servers.")
    servers = dict(written)
    left_out = {}
    for name, entry in written.items():
        if not isinstance(entry, dict):
            continue  # Loading it says what is wrong.
        rest = dict(entry)
        servers[name] = _from_codex(rest) if is_codex else _from_gemini(rest, name, table_at(settings, "mcp"))
        left_out[name] = _key_paths(rest)
    return McpFile({"mcpServers": servers}, left_out)


def _from_codex(rest: Entry) -> Entry:
    """Take what can be translated out of `rest`. Codex fills in no variables, so its values are escaped."""
    entry: Entry = _escaped(_take(rest, _CODEX_KEYS))
    entry |= _take(rest, _CODEX_PLAIN_KEYS)
    entry |= _timeout(rest, "tool_timeout_sec", 1)
    if isinstance(rest.get("env_vars"), list):
        variables = rest.pop("env_vars")
        entry["inheritEnv"] = [item.get("name") if isinstance(item, dict) else item for item in variables]
    headers = {}
    if isinstance(rest.get("env_http_headers"), dict):
        headers = {header: f"${{{name}:-}}" for header, name in rest.pop("env_http_headers").items()}
    if "bearer_token_env_var" in rest:
        headers["Authorization"] = f"Bearer ${{{rest.pop('bearer_token_env_var')}}}"
    if headers:
        entry["headers"] = table_at(entry, "headers") | headers
    if "client_id" in table_at(rest, "oauth"):
        entry["oauth"] = _escaped(_take(rest["oauth"], _CODEX_OAUTH_KEYS) | _take(rest, {"scopes": "scopes"}))
    return entry


def _from_gemini(rest: Entry, name: str, general: Entry) -> Entry:
    """Take what can be translated out of `rest`. `general` is the file's `mcp` table."""
    entry = _take(rest, {key: key for key in _GEMINI_KEYS}) | _timeout(rest, "timeout", 1000)
    if "httpUrl" in rest:
        entry |= {"url": rest.pop("httpUrl"), "type": "http"}
    oauth = table_at(rest, "oauth")
    if oauth.get("enabled") is True:
        del oauth["enabled"]  # Tenon signs in whenever a server asks.
    if "clientId" in oauth:
        entry["oauth"] = _take(oauth, {key: key for key in _GEMINI_OAUTH_KEYS})
    allowed = general.get("allowed")
    excluded = general.get("excluded")
    is_excluded = isinstance(excluded, list) and name in excluded
    if is_excluded or (isinstance(allowed, list) and allowed and name not in allowed):
        entry["disabled"] = True
    return entry


def _take(rest: Entry, new_keys: dict[str, str]) -> Entry:
    return {new: rest.pop(old) for old, new in new_keys.items() if old in rest}


def _timeout(rest: Entry, key: str, units_per_second: int) -> Entry:
    if not isinstance(rest.get(key), int | float):
        return {}
    seconds = rest.pop(key) / units_per_second
    return {"timeout": seconds if seconds <= LONGEST_IN_SECONDS else seconds * 1000}


def _escaped(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _escaped(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_escaped(item) for item in value]
    return escape(value) if isinstance(value, str) else value


def _key_paths(rest: Entry) -> list[str]:
    paths = []
    for key, value in rest.items():
        if isinstance(value, dict):
            paths += [f"{key}.{inner}" for inner in value]
        else:
            paths.append(key)
    return paths


def _parse_toml(text: str, label: str) -> dict[str, Any]:
    try:
        # TOML's dates become text, since entries are written and shown as JSON.
        return dict(json.loads(json.dumps(tomllib.loads(text), default=str)))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{label} is not valid TOML: {error}. Fix that line.") from None
