"""Finding the key for a service."""

import os
import subprocess
from dataclasses import dataclass, field

from tenon.core.errors import UsageError
from tenon.core.settings import Service
from tenon.core.text import one_line

KEY_VARIABLES = {"anthropic": "ANTHROPIC_API_KEY", "openai": "OPENAI_API_KEY"}


@dataclass(frozen=True)
class Key:
    secret: str = field(repr=False)
    source: str


def secret_variables(*services: Service) -> set[str]:
    """What commands must not inherit."""
    return {*KEY_VARIABLES.values(), "ANTHROPIC_AUTH_TOKEN", *(service.api_key_env for service in services)}


def find_key(service: Service) -> Key:
    """Blocks while `api_key_command` runs."""
    if service.api_key_command:
        key = Key(_run(service.api_key_command), "the output of `api_key_command`")
    else:
        variable = service.api_key_env or KEY_VARIABLES[service.provider]
        key = Key(os.environ.get(variable, "").strip(), variable)
    if not key.secret:
        raise UsageError(f"No API key: {key.source} is empty. Set it, or try `tenon demo`, which needs none.")
    if not (key.secret.isascii() and key.secret.isprintable()):
        raise UsageError(f"The key in {key.source} holds characters that no key has. Copy it again.")
    return key


def _run(command: str) -> str:
    try:
        done = subprocess.run(
            command, shell=True, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=60
        )
    except subprocess.TimeoutExpired:
        raise UsageError("`api_key_command` gave no key within a minute. Try it in a terminal.") from None
    if done.returncode:
        said = one_line(done.stderr.strip())
        raise UsageError(
            f"`api_key_command` failed with exit code {done.returncode}: {said}. Try it in a terminal."
        )
    return done.stdout.strip().partition("\n")[0].strip()
