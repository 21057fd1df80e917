"""Notices a plugin that does not match this server."""

import re
from typing import Any

from tenon import __version__

PROTOCOL_VERSION = 1
_UPDATE_STEPS = {
    "vscode": "Update the extension with `tenon install vscode`, and reload the window.",
    "nvim": "Update the plugin with `tenon install nvim`, and restart Neovim.",
}


def version_warning(experimental: Any) -> str | None:
    """Return a warning about what a plugin has announced, if it needs one.

    A plugin from a later release warns by itself, since it may meet a server that lacks this check.
    """
    match experimental:
        case {"tenon": {"version": int(version)}} if version != PROTOCOL_VERSION:
            outdated = "Tenon" if version > PROTOCOL_VERSION else "the plugin"
            return (
                f"The plugin speaks version {version} of the protocol, but the server speaks version "
                f"{PROTOCOL_VERSION}. Upgrade {outdated}, and restart the editor."
            )
        case {"tenon": {"plugin": str(plugin), "release": str(release)}} if plugin in _UPDATE_STEPS:
            if _numbers(release) < _numbers(__version__):
                # The step comes first, since Neovim cuts a message off at the screen's edge.
                return f"{_UPDATE_STEPS[plugin]} It is version {release}, but the server is {__version__}."
    return None


def _numbers(release: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d{1,9}", release)]
