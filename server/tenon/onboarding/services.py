"""What `tenon setup` and an editor's setup share: a service's address, and saving the service and its key."""

import asyncio
import re

from tenon.config.config_file import ConfigFile
from tenon.config.key_store import key_file
from tenon.config.keys import store_key
from tenon.config.settings import ServiceSettings

URL = re.compile(r"https?://(?:[\w.-]+|\[[\da-fA-F:]+\])(?::\d{1,5})?(?:/\S*)?")
KEY_SETTINGS = ("api_key_env", "api_key_command")


def base_url_in(typed: str, service: ServiceSettings) -> str:
    """Return the address without the ending that users copy with it, and that the SDK adds itself."""
    return typed.rstrip("/").removesuffix(service.kind.route)


async def save_key(service: ServiceSettings, secret: str) -> str:
    """Store the key, and return a sentence that says where it is."""
    in_keychain = await asyncio.to_thread(store_key, service, secret)
    if in_keychain:
        return "The key is in the system's keychain."
    return f"No keychain took the key, so it is in {key_file()}, which only you can read."


def save_service(config: ConfigFile, service: ServiceSettings) -> list[str]:
    """Write the service into the user's settings, and return sentences that say what has changed."""
    config.set("provider", service.provider)
    config.set("model", service.model)
    config.set("base_url", service.base_url)
    unused = [name for name in KEY_SETTINGS if not getattr(service, name)]
    if service.anthropic_workspace:
        config.set("anthropic_workspace", service.anthropic_workspace)
    elif service.provider == "anthropic":
        unused.append("anthropic_workspace")
    notes = []
    for name in unused:
        if config.get(name):
            config.comment_out(name)
            notes.append(f"`{name}` no longer applies, and is now a comment.")
    config.save()
    return [*notes, f"Saved {config.path}. Open editors use it from their next turn."]
