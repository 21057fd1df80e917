"""Servers that load a model with a window of their own choosing, and may silently cut a longer prompt."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tenon.models.token_limits import first_count


@dataclass(frozen=True)
class LocalModelServer:
    name: str
    route: str  # lists the models that are loaded
    read_window: Callable[[Any, str], int | None]  # from that list, by the model's id
    remedy: str

    def advice(self, model: str, window: int) -> str:
        return (
            f"{self.name} has loaded {model} with a window of {window:,} tokens, "
            f"and may cut a longer prompt without a word. {self.remedy}, and begin a new task."
        )


def _ollama_window(page: Any, model: str) -> int | None:
    windows = [loaded.get("context_length") for loaded in page["models"] if loaded["name"] == model]
    return first_count(*windows)


def _lm_studio_window(page: Any, model: str) -> int | None:
    by_instance = []
    by_key = []
    for listed in page["models"]:
        for instance in listed.get("loaded_instances") or ():
            window = instance["config"].get("context_length")
            if instance.get("id") == model:
                by_instance.append(window)
            elif listed.get("key") == model:
                by_key.append(window)
    return first_count(*by_instance, *by_key)


_OLLAMA = LocalModelServer(
    "Ollama", "/api/ps", _ollama_window, "Start Ollama with OLLAMA_CONTEXT_LENGTH=32768 or more"
)
_LM_STUDIO = LocalModelServer(
    "LM Studio", "/api/v1/models", _lm_studio_window, "Load it with a Context Length of 32768 or more"
)


def recognise_local_server(provider: str, port: int | None, owner: str | None) -> LocalModelServer | None:
    """Recognise such a server. `owner` is the `owned_by` of the model in its list."""
    if provider == "ollama" or owner == "library" or port == 11434:
        return _OLLAMA
    if provider == "lmstudio" or owner == "organization_owner" or port == 1234:
        return _LM_STUDIO
    return None
