"""`tenon setup`: a few questions and a check. Nothing is saved until the model has answered."""

import getpass
import re
import sys
from collections.abc import Callable
from pathlib import Path

from tenon.config.keys import KEY_VARIABLES, OWN_URLS, Key, Keys, address, checked, key_file, store_key
from tenon.config.places import data_dir
from tenon.config.settings import Service
from tenon.config.store import require_writable
from tenon.core.errors import TenonError, UsageError
from tenon.models.defaults import default_model
from tenon.models.providers import preload
from tenon.text.display import one_line
from tenon_cli import streams
from tenon_cli.setting_up.config_file import ConfigFile
from tenon_cli.setting_up.trial import try_model
from tenon_cli.startup import complete

_PROVIDERS = {
    "anthropic": "Claude",
    "openai": "OpenAI, or a service like it: OpenRouter, DeepSeek, Ollama, llama.cpp, vLLM",
    "local": "a model on this machine, with no key",
}
_KEY_SETTINGS = ("api_key_env", "api_key_command")
_URL = re.compile(r"https?://(?:[\w.-]+|\[[\da-fA-F:]+\])(?::\d{1,5})?(?:/\S*)?")


def interview(root: Path) -> None:
    config = ConfigFile()
    for folder in (config.path.resolve().parent, data_dir()):
        require_writable(folder)
    provider = config.get("provider")
    service = _plain("anthropic")
    if provider in _PROVIDERS or not provider:
        given = {name: config.get(name) for name in ("model", "base_url", *_KEY_SETTINGS)}
        service = service.model_copy(update=given | {"provider": provider or "anthropic"})
    while True:
        service = _ask_service(service)
        try:
            service, key, is_new = _ask_key(service)
            streams.say("Checking…")
            streams.say(f"{complete(try_model(service, key, root))}.")
            break
        except TenonError as error:
            if not sys.stdin.isatty():
                raise (UsageError if isinstance(error, UsageError) else TenonError)(
                    f"{error} Nothing was saved."
                ) from None
            streams.complain(f"{error}\nNothing was saved. Try again, or leave with Ctrl-C.\n")
    if key and is_new:
        store_key(service, key.secret)
        streams.say(f"The key is in {key_file()}, which only you can read.")
    _save(config, service)
    streams.say(f"Saved {config.path}. Open editors use it from their next turn.")


def _ask_service(old: Service) -> Service:
    for number, (name, meaning) in enumerate(_PROVIDERS.items(), 1):
        streams.say(f"  {number}. {name:<10} {meaning}")
    choices = {str(n): name for n, name in enumerate(_PROVIDERS, 1)} | {name: name for name in _PROVIDERS}
    answer = _ask(
        "Provider", old.provider, lambda text: text.lower() in choices, "anthropic, openai or local"
    )
    provider = choices[answer.lower()]
    preload(provider)
    service = old if provider == old.provider else _plain(provider)
    if provider == "local":
        streams.say("Name a GGUF file or a Hugging Face repository, or press Enter for the default.")
        model = _ask("Model", service.model)
        path = Path(model).expanduser()
        return service.model_copy(update={"model": str(path.absolute()) if path.is_file() else model})
    # A default is not written down, so that it moves on with Tenon.
    usual = service.model or default_model(service)
    model = _read(f"Model [{one_line(usual)}]: " if usual else "Model: ") or service.model
    if provider == "openai":
        streams.say("OpenRouter is at https://openrouter.ai/api/v1, Ollama at http://localhost:11434/v1.")
    url = _ask("URL", address(service), _URL.fullmatch, "a URL that starts with http:// or https://")
    url = url.rstrip("/").removesuffix("/chat/completions" if provider == "openai" else "/v1")
    if url != address(service):
        service = _plain(service.provider)  # the old key belongs to the old address
    # An editor started from the desktop would not see an address that comes from the shell.
    is_implied = url == OWN_URLS[provider] == address(_plain(service.provider))
    return service.model_copy(update={"model": model, "base_url": "" if is_implied else url})


def _plain(provider: str) -> Service:
    return Service.model_validate({"provider": provider})


def _ask_key(service: Service) -> tuple[Service, Key | None, bool]:
    """The service as it should be saved, its key, and whether to store that."""
    if service.provider not in KEY_VARIABLES:
        return service, None, False
    try:
        found = Keys().find(service)
    except UsageError:
        found = None
    from_shell = found is not None and found.source == KEY_VARIABLES[service.provider]
    if from_shell and address(service) != address(_plain(service.provider)):
        found = None  # the variable holds another service's key
    hint = f"Enter keeps the one from {found.source}" if found and found.secret else "hidden"
    may_be_open = service.provider == "openai" and address(service) != OWN_URLS["openai"]
    if may_be_open and not (found and found.secret):
        hint, found = "hidden; Enter for none", Key("", "", "Give one to `tenon setup`.")
    if typed := _read(f"API key ({hint}): ", hidden=True):
        key = checked(Key(typed, "your answer", "Copy it again."))
        return service.model_copy(update=dict.fromkeys(_KEY_SETTINGS, "")), key, True
    if not found:
        raise UsageError(f"{address(service)} needs a key.")
    return service, found, from_shell and bool(found.secret)


def _save(config: ConfigFile, service: Service) -> None:
    for name in ("provider", "model", "base_url"):
        config.set(name, getattr(service, name))
    for name in _KEY_SETTINGS:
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
        streams.complain("\nError: The input ended. Answer provider, model, URL and key, one a line.")
        raise SystemExit(UsageError.exit_code) from None
    if not sys.stdin.isatty():
        streams.say("")
    return answer.strip()
