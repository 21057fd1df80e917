"""What comes before the agent is imported."""

import asyncio
from collections.abc import Coroutine
from pathlib import Path
from typing import Any, TypeVar

from tenon.config.settings import load_settings
from tenon.models.providers import preload
from tenon_cli.options import CliOptions

Result = TypeVar("Result")


def warm_up(root: Path, options: CliOptions) -> None:
    """Refuses wrong settings, and starts loading the provider's SDK."""
    preload(load_settings(root, flags=options.settings())[0].kind.module)


def complete(work: Coroutine[Any, Any, Result]) -> Result:
    """Unlike `asyncio.run`, does not wait for threads whose work was cancelled."""
    return asyncio.new_event_loop().run_until_complete(work)
