"""The settings, and how flags, the editor, the project and the user's file combine."""

import difflib
import os
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from tenon.config.directories import config_dir
from tenon.config.providers import PRESETS, PROVIDERS, Provider
from tenon.config.store import read_text
from tenon.config.trust import PROJECT_CONFIG, SkippedWarning, UntrustedError, denied_commands, read_trusted
from tenon.core.approvals import Effect
from tenon.core.errors import UsageError

ProviderName = Literal[
    "anthropic", "openai", "local", "replay", "bedrock", "vertex", "foundry",
    "openrouter", "gemini", "deepseek", "mistral", "azure", "ollama", "lmstudio", "compatible",
]  # fmt: skip
Effort = Literal["low", "medium", "high", "xhigh", "max"]
ToolFormat = Literal["native", "xml"]
Layer = Mapping[str, Any]

BUILT_IN_LANGUAGES = ("python", "typescript", "go", "rust", "c")

_ADDED_UP = ("allow_commands", "deny_commands", "sandbox_write")


class SettingsTable(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class ServiceSettings(SettingsTable):
    """Which model to ask, where, and with what key."""

    provider: ProviderName = "anthropic"
    model: str = ""  # empty for the provider's default
    base_url: str = Field("", pattern=r"^(https?://\S+)?$")
    api_key_env: str = ""
    api_key_command: str = ""
    anthropic_workspace: str = ""  # for a key that reaches several
    context_window: int | None = Field(None, ge=1024)
    api: Literal["responses", "chat"] | None = None  # for OpenAI's protocols; None finds out
    effort: Effort | None = None
    max_output_tokens: int | None = Field(default=None, ge=1)

    @property
    def kind(self) -> Provider:
        return PROVIDERS["openai" if self.provider in PRESETS else self.provider]


class SuggestSettings(ServiceSettings):
    """Inline suggestions. What this leaves unset follows the main service."""

    enabled: bool = False  # as you type; one that is asked for by key always works
    fill_in_the_middle: bool = False
    next_edit: bool = False  # whether a model is asked too; repeats of the user's edits need none


class Price(SettingsTable):
    """US dollars for a million tokens. The cache's prices default to that of input."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cache_read: float | None = Field(None, ge=0)
    cache_write: float | None = Field(None, ge=0)


CommandLine = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, pattern=r"^[^\x00]*$")]


class LanguageServerSettings(SettingsTable):
    """A language server for Tenon to start. What this leaves unset follows the built-in entry of its name."""

    command: tuple[str, ...] = ()
    extensions: tuple[str, ...] = ()
    initialization_options: dict[str, Any] = Field(default_factory=dict)
    enabled: bool = True


class Settings(ServiceSettings):
    version: Literal[1] = 1
    tool_format: ToolFormat = "native"
    edit_format: Literal["auto", "string", "patch", "blocks"] = "auto"
    max_steps: int | None = Field(None, ge=1)
    max_cost: float | None = Field(None, gt=0)
    prices: dict[str, Price] = Field(default_factory=dict)  # by model
    auto_approve: tuple[Effect, ...] = ("read",)
    allow_commands: tuple[str, ...] = ()
    deny_commands: tuple[str, ...] = ()
    sandbox: bool = False
    sandbox_network: bool = False
    sandbox_write: tuple[str, ...] = ()
    worktree_setup: str = ""  # a command to run once in each new worktree
    check_commands: tuple[CommandLine, ...] = ()  # run before a turn that changed files ends
    check_timeout: float = Field(600, gt=0)  # seconds for each of them
    language_servers: dict[str, LanguageServerSettings] = Field(default_factory=dict)  # by language
    suggest: SuggestSettings = SuggestSettings.model_construct()


def user_config() -> Path:
    return config_dir() / "config.toml"


def load_settings(
    root: Path, editor: Layer | None = None, flags: Layer | None = None
) -> tuple[Settings, list[str]]:
    """Return the settings in force, and warnings for the user."""
    warnings: list[str] = []
    layers: list[tuple[str, Layer]] = [(str(user_config()), _user_layer())]
    try:
        text = read_trusted(root, PROJECT_CONFIG)
        if text is not None:
            layers.append((PROJECT_CONFIG, _parse(text, PROJECT_CONFIG)))
    except UntrustedError as skipped:
        denied = denied_commands(root)
        layers.append((PROJECT_CONFIG, {"deny_commands": denied}))
        warnings.append(SkippedWarning(f"{skipped} Its deny_commands hold meanwhile." if denied else skipped))
    layers += [("the editor's settings", editor or {}), ("the command line", flags or {})]

    merged: dict[str, Any] = {}
    for source, layer in layers:
        if layer:
            warnings += _unknown_keys(layer, Settings, source)
            merged = _overlay(merged, _validate(layer, source))
    for table in (merged, merged.get("suggest", {})):
        if table.get("provider", merged.get("provider")) == "local" and table.get("model"):
            # An editor may have started the server in any folder.
            path = root / os.path.expanduser(table["model"])
            if os.path.isfile(path):
                table["model"] = str(path)
    for name, entry in merged.get("language_servers", {}).items():
        is_complete = name in BUILT_IN_LANGUAGES or (entry.get("command") and entry.get("extensions"))
        if not is_complete:
            warnings.append(
                f"Ignored `language_servers.{name}`: it needs `command` and `extensions`. "
                f"Only {', '.join(BUILT_IN_LANGUAGES)} are built in."
            )
    return Settings(**merged), warnings


def _user_layer() -> Layer:
    path = user_config()
    try:
        return _parse(read_text(path), str(path))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Make it a readable file.") from None


def _parse(text: str, source: str) -> Layer:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{source} is not valid TOML: {error}. Fix that line and try again.") from None


def _validate(layer: Layer, source: str) -> dict[str, Any]:
    try:
        given = _without_nulls(layer)
        for name in ("suggest", "language_servers"):
            if given.get(name) == []:  # Lua's empty table
                del given[name]
        return Settings.model_validate(given).model_dump(exclude_unset=True)
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(part for part in problem["loc"] if isinstance(part, str))
        wanted = {
            "int_parsing": "Input should be a whole number",
            "float_parsing": "Input should be a number",
            "bool_parsing": "Input should be true or false",
            "tuple_type": 'Input should be a list, such as ["a", "b"]',
            "model_type": "Input should be a table of keys and values",
            "string_pattern_mismatch": "Input should be a URL that starts with http:// or https://",
        }.get(problem["type"], problem["msg"])
        if key.endswith("provider"):
            wanted += ". For another service like OpenAI's, choose 'compatible' and set `base_url`"
        raise UsageError(
            f"Wrong value {problem['input']!r} for `{key}` in {source}. {wanted.replace('Input', 'It', 1)}."
        ) from None


def _without_nulls(layer: Layer) -> dict[str, Any]:
    """Drop the keys whose value is null, which is how an editor unsets a setting."""
    given = {}
    for key, value in layer.items():
        if isinstance(value, Mapping):
            given[key] = _without_nulls(value)
        elif value is not None:
            given[key] = value
    return given


def _overlay(lower: dict[str, Any], upper: dict[str, Any], inherited: str = "anthropic") -> dict[str, Any]:
    provider = lower.get("provider", inherited)
    if upper.get("provider", provider) != provider:
        # One provider's model, address and key mean nothing to another.
        lower = _without_service(lower)
        if "suggest" in lower and "provider" not in lower["suggest"]:
            lower["suggest"] = _without_service(lower["suggest"])
    merged = lower | upper
    for key in lower.keys() & upper.keys():
        if key in _ADDED_UP:
            merged[key] = lower[key] + upper[key]
        elif isinstance(upper[key], dict) and isinstance(lower[key], dict):
            merged[key] = _overlay(lower[key], upper[key], provider)
    return merged


def _without_service(table: dict[str, Any]) -> dict[str, Any]:
    # No other provider reads `anthropic_workspace`, so it may stay.
    dropped = ServiceSettings.model_fields.keys() - {"anthropic_workspace"}
    return {key: value for key, value in table.items() if key not in dropped}


def _unknown_keys(layer: Layer, table: type[SettingsTable], source: str, prefix: str = "") -> Iterator[str]:
    for key, value in layer.items():
        field = table.model_fields.get(key)
        if key in ("api_key", "apiKey", "key"):
            yield f"Ignored `{prefix}{key}` in {source}: settings hold no keys. Give it to `tenon setup`."
        elif field is None and key in Settings.model_fields:
            # In TOML, a line that is added at the end of the file belongs to the last table.
            yield f"Ignored `{key}` under [{prefix.rstrip('.')}] in {source}. Move it above the first table."
        elif field is None:
            (nearest,) = difflib.get_close_matches(key, table.model_fields, n=1, cutoff=0)
            yield f"Unknown setting `{prefix}{key}` in {source}. Did you mean `{prefix}{nearest}`?"
        elif isinstance(value, Mapping) and isinstance(field.default, SettingsTable):
            yield from _unknown_keys(value, type(field.default), source, f"{key}.")
        elif key == "language_servers" and isinstance(value, Mapping):
            for name, entry in value.items():
                if isinstance(entry, Mapping):
                    yield from _unknown_keys(entry, LanguageServerSettings, source, f"{key}.{name}.")
