"""Finding the key for a service, and keeping the one that `tenon setup` was given."""

import subprocess
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from tenon.config import key_store
from tenon.config.providers import PRESETS, PROVIDERS
from tenon.config.settings import ServiceSettings
from tenon.core.client_environment import environ
from tenon.core.errors import ApiKeyError, UsageError
from tenon.text.display import one_line

COMMAND_KEPT_FOR = 60.0  # seconds
STORED = "`tenon setup`"  # the source of a stored key


@dataclass(frozen=True)
class ApiKey:
    secret: str = field(repr=False)  # empty for a service that may need none
    source: str
    remedy: str = "Run `tenon setup`."  # for when it is refused


def secret_variables(*services: ServiceSettings) -> set[str]:
    """Return the names of the variables that commands must not inherit."""
    names = {"ANTHROPIC_AUTH_TOKEN", "AWS_BEARER_TOKEN_BEDROCK"}  # The SDK reads these itself.
    names.update(provider.key_variable for provider in PROVIDERS.values())
    for service in services:
        names.update((service.api_key_env, key_variable(service)))
    return names


def key_variable(service: ServiceSettings) -> str:
    """Return the variable that holds the key, or an empty string if the provider takes none from Tenon.

    A preset never gets OpenAI's key.
    """
    return PRESETS.get(service.provider, service.kind).key_variable


def usual_variables(service: ServiceSettings) -> tuple[str, ...]:
    """Return the variables in which the provider's key is usually found, the stronger first."""
    if service.provider == "anthropic":
        return key_variable(service), "ANTHROPIC_AUTH_TOKEN"  # The SDK sends either as a bearer token.
    return (key_variable(service),)


def address(service: ServiceSettings) -> str:
    """Return the URL to which the service's requests, and so its key, go."""
    preset = PRESETS.get(service.provider)
    if preset:
        return (service.base_url or preset.url).rstrip("/")
    return (service.base_url or environ().get(service.kind.url_variable) or service.kind.url).rstrip("/")


def is_imitator(service: ServiceSettings) -> bool:
    """Tell whether the service only speaks its provider's protocol, and is not that provider itself."""
    return service.kind.has_imitators and address(service) != service.kind.url


def store_key(service: ServiceSettings, secret: str) -> bool:
    """Keep a key for the service's address, and return whether the system's keychain took it."""
    return key_store.store(_slot(service), secret)


def checked(key: ApiKey) -> ApiKey:
    if not (key.secret.isascii() and key.secret.isprintable()):
        raise ApiKeyError(
            f"The key from {key.source} holds characters that no key has. Copy it again.", "refused"
        )
    return key


class ApiKeyResolver:
    def __init__(self, editor_keys: Mapping[tuple[str, str], str] | None = None) -> None:
        """`editor_keys` is keyed by provider and address. It may change at any time."""
        self._editor_keys = {} if editor_keys is None else editor_keys
        self._printed: dict[str, tuple[float, str]] = {}  # by command: when its key expires, and the key
        self._running = threading.Lock()

    def find(self, service: ServiceSettings) -> ApiKey:
        """Return the service's key. This blocks while `api_key_command` runs or the keychain asks."""
        if service.api_key_command:
            secret = self._output(service.api_key_command)
            return checked(ApiKey(secret, "`api_key_command`", "Check what `api_key_command` prints."))
        variables = (service.api_key_env,) if service.api_key_env else usual_variables(service)
        variable = next((name for name in variables if environ().get(name, "").strip()), variables[0])
        secret = environ().get(variable, "").strip()
        # The usual variable may hold a stale key or another service's, so stored ones go before it.
        if not (secret and service.api_key_env):
            editor_key = self._editor_keys.get((service.provider, address(service)))
            if editor_key:
                remedy = "Set the key in the editor again, or delete it there."
                return checked(ApiKey(editor_key, "the editor", remedy))
            stored = key_store.fetch(_slot(service), candidate=secret)
            if stored:
                remedy = f"Run `tenon setup` again, or delete {key_store.key_file()} to use {variable}."
                return checked(ApiKey(stored, STORED, remedy))
        if not secret and (service.api_key_env or not is_imitator(service)):
            raise ApiKeyError(
                f"No API key. Run `tenon setup` or set {variable}. `tenon demo` needs no key.", "missing"
            )
        return checked(ApiKey(secret, variable, f"Run `tenon setup`, or check {variable}."))

    def is_missing(self, service: ServiceSettings) -> bool:
        """Tell whether a turn would stop for want of a key, without running a command or the keychain."""
        if service.api_key_command or not key_variable(service):
            return False
        try:
            if not key_store.is_in_keychain(_slot(service)):
                self.find(service)
        except UsageError:
            return True
        return False

    def in_use(self, *services: ServiceSettings) -> list[str]:
        """Return the keys that are held in variables, or that a command or the keychain has given."""
        printed = [secret for _, secret in list(self._printed.values())]
        from_variables = [environ().get(name, "") for name in secret_variables(*services)]
        return [*printed, *from_variables, *key_store.fetched_keys()]

    def _output(self, command: str) -> str:
        with self._running:
            if command not in self._printed or time.monotonic() >= self._printed[command][0]:
                secret = _run(command)
                self._printed[command] = (time.monotonic() + COMMAND_KEPT_FOR, secret)
            return self._printed[command][1]


def _slot(service: ServiceSettings) -> str:
    return f"{service.provider} {address(service)}"


def _run(command: str) -> str:
    try:
        done = subprocess.run(
            command,
            shell=True,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=60,
            env=environ(),
        )
    except subprocess.TimeoutExpired:
        raise UsageError("`api_key_command` gave no key within a minute. Try it in a terminal.") from None
    if done.returncode:
        reason = one_line(done.stderr.strip())
        raise UsageError(
            f"`api_key_command` failed with exit code {done.returncode}: {reason}. Try it in a terminal."
        )
    if not done.stdout.strip():
        raise ApiKeyError(
            "No API key: `api_key_command` printed nothing. Fix it, or run `tenon setup`.", "unavailable"
        )
    return done.stdout.strip()
