"""`tenon setup`: a few questions and a check. Nothing is saved until the model has answered."""

import getpass
import re
import sys
from collections.abc import Callable
from pathlib import Path

from tenon.config.config_file import ConfigFile
from tenon.config.directories import data_dir
from tenon.config.key_store import key_file
from tenon.config.keys import (
    STORED,
    ApiKey,
    ApiKeyResolver,
    address,
    checked,
    is_imitator,
    key_variable,
    store_key,
    usual_variables,
)
from tenon.config.providers import OFFERED, PRESETS
from tenon.config.settings import ServiceSettings, ToolFormat
from tenon.config.store import require_writable
from tenon.core.errors import TenonError, UsageError
from tenon.models.account_errors import WHERE_WORKSPACES_ARE, WORKSPACE_ID, AnthropicWorkspaceError
from tenon.models.capability_check import CapabilityReport
from tenon.models.defaults import default_model
from tenon.models.providers import preload
from tenon.text.display import one_line
from tenon_cli import streams
from tenon_cli.onboarding.model_check import models_of, try_model
from tenon_cli.startup import complete

_MOST_LISTED = 40  # models
_KEY_SETTINGS = ("api_key_env", "api_key_command")
_URL = re.compile(r"https?://(?:[\w.-]+|\[[\da-fA-F:]+\])(?::\d{1,5})?(?:/\S*)?")


def interview(root: Path) -> None:
    config = ConfigFile()
    for folder in (config.path.resolve().parent, data_dir()):
        require_writable(folder)
    provider = config.get("provider")
    service = _plain("anthropic")
    if provider in OFFERED or not provider:
        given = {name: config.get(name) for name in ("model", "base_url", *_KEY_SETTINGS)}
        service = service.model_copy(update=given | {"provider": provider or "anthropic"})
    tool_format: ToolFormat = "xml" if config.get("tool_format") == "xml" else "native"
    while True:
        service = _ask_service(service)
        try:
            service, key, is_new = _ask_key(service)
            if key and sys.stdin.isatty() and not (service.model or default_model(service)):
                service = _pick_model(service, key)
            streams.say("Checking…")
            service, findings = _check(service, key, root, tool_format, config.get("anthropic_workspace"))
            streams.say("\n".join([f"{findings.summary}.", *findings.notes]))
            break
        except TenonError as error:
            if not sys.stdin.isatty():
                raise (UsageError if isinstance(error, UsageError) else TenonError)(
                    f"{error} Nothing was saved."
                ) from None
            streams.complain(f"{error}\nNothing was saved. Try again, or leave with Ctrl-C.\n")
    if key and is_new:
        if store_key(service, key.secret):
            streams.say("The key is in the system's keychain.")
        else:
            streams.say(f"No keychain took the key, so it is in {key_file()}, which only you can read.")
    _save(config, service)
    streams.say(f"Saved {config.path}. Open editors use it from their next turn.")


def _check(
    service: ServiceSettings, key: ApiKey | None, root: Path, tool_format: ToolFormat, saved_workspace: str
) -> tuple[ServiceSettings, CapabilityReport]:
    """Try the model, and return the service with the workspace that its key needs, if any."""
    # The saved workspace may belong to an earlier key, so the first try goes without it.
    workspaces = [saved_workspace] if WORKSPACE_ID.fullmatch(saved_workspace) else []
    service = service.model_copy(update={"anthropic_workspace": ""})
    while True:
        try:
            return service, complete(try_model(service, key, root, tool_format))
        except AnthropicWorkspaceError:
            if service.provider != "anthropic":
                raise
            workspace = workspaces.pop() if workspaces else _ask_workspace(service.anthropic_workspace)
            if not workspace:
                raise
            service = service.model_copy(update={"anthropic_workspace": workspace})


def _ask_workspace(refused: str) -> str:
    """Return the id that the user types, or nothing if they give none."""
    problem = f"The key cannot use {refused}." if refused else "The key reaches several workspaces."
    streams.say(f"{problem} {WHERE_WORKSPACES_ARE}")
    return _ask("Workspace", "", lambda text: not text or WORKSPACE_ID.fullmatch(text), "an id like wrkspc_…")


def _ask_service(old: ServiceSettings) -> ServiceSettings:
    for number, (name, one) in enumerate(OFFERED.items(), 1):
        streams.say(f"{number:>3}. {name:<10} {one.description}")
    choices = {str(n): name for n, name in enumerate(OFFERED, 1)} | {name: name for name in OFFERED}
    answer = _ask(
        "Provider", old.provider, lambda text: text.lower() in choices, "a number or a name from the list"
    )
    provider = choices[answer.lower()]
    service = old if provider == old.provider else _plain(provider)
    preload(service.kind.module)
    if provider == "local":
        streams.say("Name a GGUF file or a Hugging Face repository, or press Enter for the default.")
        model = _ask("Model", service.model)
        path = Path(model).expanduser()
        return service.model_copy(update={"model": str(path.absolute()) if path.is_file() else model})
    # A default is not written down, so that it moves on with Tenon.
    usual = service.model or default_model(service)
    hint = (
        f" [{one_line(usual)}]"
        if usual
        else " (Enter lists them after the key)" * bool(key_variable(service))
    )
    model = _read(f"Model{hint}: ") or service.model
    if not key_variable(service):  # The cloud's own settings say where it is.
        return service.model_copy(update={"model": model})
    url = _ask("URL", address(service), _URL.fullmatch, "a URL that starts with http:// or https://")
    url = url.rstrip("/").removesuffix(service.kind.route)
    if url != address(service):
        service = _plain(service.provider)  # the old key belongs to the old address
    # An editor started from the desktop would not see an address that comes from the shell.
    is_implied = url == PRESETS.get(provider, service.kind).url == address(_plain(service.provider))
    return service.model_copy(update={"model": model, "base_url": "" if is_implied else url})


def _pick_model(service: ServiceSettings, key: ApiKey) -> ServiceSettings:
    names = sorted(complete(models_of(service, key)))
    if len(names) == 1:
        return service.model_copy(update={"model": names[0]})
    shown = names
    while True:
        for number, name in enumerate(shown[:_MOST_LISTED], 1):
            streams.say(f"{number:>3}. {one_line(name)}")
        if len(shown) > _MOST_LISTED:
            streams.say(f"… and {len(shown) - _MOST_LISTED} more. Type a part of a name to narrow the list.")
        answer = _read("Model, by its number or name: " if names else "The service lists no models. Model: ")
        numbered = {str(number): name for number, name in enumerate(shown, 1)}
        shown = [name for name in names if answer.lower() in name.lower()]
        if answer in numbered or answer in names or not shown:
            return service.model_copy(update={"model": numbered.get(answer, answer)})


def _plain(provider: str) -> ServiceSettings:
    return ServiceSettings.model_validate({"provider": provider})


def _ask_key(service: ServiceSettings) -> tuple[ServiceSettings, ApiKey | None, bool]:
    """The service as it should be saved, its key, and whether to store that."""
    if not key_variable(service):
        return service, None, False
    try:
        found = ApiKeyResolver().find(service)
    except UsageError:
        found = None
    from_shell = found is not None and found.source in usual_variables(service)
    if from_shell and address(service) != address(_plain(service.provider)):
        found = None  # the variable holds another service's key
    hint = f"Enter keeps the one from {found.source}" if found and found.secret else "hidden"
    if is_imitator(service) and not (found and found.secret):
        hint, found = "hidden; Enter for none", ApiKey("", "", "Give one to `tenon setup`.")
    if typed := _read(f"API key ({hint}): ", hidden=True):
        key = checked(ApiKey(typed, "your answer", "Copy it again."))
        return service.model_copy(update=dict.fromkeys(_KEY_SETTINGS, "")), key, True
    if not found:
        raise UsageError(f"{address(service)} needs a key.")
    # Storing a key again moves it from the file to the keychain.
    return service, found, bool(found.secret) and (from_shell or found.source == STORED)


def _save(config: ConfigFile, service: ServiceSettings) -> None:
    for name in ("provider", "model", "base_url"):
        config.set(name, getattr(service, name))
    unused = list(_KEY_SETTINGS)
    if service.anthropic_workspace:
        config.set("anthropic_workspace", service.anthropic_workspace)
    elif service.provider == "anthropic":
        unused.append("anthropic_workspace")
    for name in unused:
        if config.get(name) and not getattr(service, name):
            config.comment_out(name)
            streams.say(f"`{name}` no longer applies, and is now a comment.")
    config.save()


def _ask(label: str, default: str, fits: Callable[[str], object] = lambda _: True, wanted: str = "") -> str:
    prompt = f"{label} [{one_line(default)}]: " if default else f"{label}: "
    while not fits(answer := _read(prompt) or default):
        # The answer is not repeated: it may be a key on the wrong line.
        if not sys.stdin.isatty():
            raise UsageError(f"{label} must be {wanted}. Nothing was saved.")
        streams.complain(f"Type {wanted}.")
    return answer


def _read(prompt: str, *, hidden: bool = False) -> str:
    try:
        answer = getpass.getpass(prompt) if hidden and sys.stdin.isatty() else input(prompt)
    except EOFError:
        streams.complain(
            "\nError: The input ended. Answer provider, model, URL, key and any workspace, one a line."
        )
        raise SystemExit(UsageError.exit_code) from None
    if not sys.stdin.isatty():
        streams.say("")
    return answer.strip()
