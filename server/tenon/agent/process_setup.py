"""Prepares a process to host the agent. Every command loads this module, so it imports little."""

import contextlib
import logging
import logging.handlers
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tenon.config.directories import data_dir, log_file, make_private_dir
from tenon.config.logs import RedactingFormatter
from tenon.core.executables import SAFE_SEARCH


def set_up_environment() -> None:
    for name, value in SAFE_SEARCH.items():
        os.environ.setdefault(name, value)
    for name, value in os.environ.items():
        # Desktops write this scheme, which HTTP libraries refuse.
        if name.lower().endswith("_proxy") and value.startswith("socks://"):
            os.environ[name] = value.replace("socks", "socks5", 1)


def make_data_dir() -> Path:
    return make_private_dir(data_dir())


def log_to_file() -> None:
    """Send tracebacks and the libraries' chatter to `tenon.log`, and never to the user's screen."""
    handler: logging.Handler = logging.NullHandler()
    with contextlib.suppress(OSError):
        make_data_dir()
        handler = logging.handlers.RotatingFileHandler(
            log_file(), maxBytes=2**20, backupCount=1, encoding="utf-8", delay=True
        )
    logging.raiseExceptions = False
    handler.setFormatter(RedactingFormatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    logging.basicConfig(handlers=[handler])
    logging.captureWarnings(True)


def preload_provider(root: Path, flags: Mapping[str, Any]) -> None:
    """Refuse wrong settings, and start loading the provider's SDK while the agent is being imported."""
    from tenon.config.settings import load_settings
    from tenon.models.providers import preload

    settings, _ = load_settings(root, flags=flags)
    preload(settings.kind.module)
