"""Notices a plugin that does not match this server."""

import re
from typing import Any

from tenon import __version__

PROTOCOL_VERSION = 1
_UPDATE_STEPS = {
    "vscode": "Run `tenon install vscode` in a terminal, and reload the window.",
    "nvim": "Update the plugin or run `tenon install nvim` in a terminal, and restart Neovim.",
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
                step = _UPDATE_STEPS[plugin]
                return f"The plugin is version {release}, but the server is {__version__}. {step}"
    return None


def _numbers(release: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d{1,9}", release)]
