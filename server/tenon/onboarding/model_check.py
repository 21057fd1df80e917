"""Tries the model that a service's settings name."""

from collections.abc import Callable
from contextlib import AbstractContextManager, AsyncExitStack
from pathlib import Path

from tenon.config.keys import ApiKey
from tenon.config.settings import ServiceSettings, ToolFormat
from tenon.core.events import Emit
from tenon.models.capability_check import CapabilityReport, check
from tenon.models.providers import ModelPool, connect

# It is entered while a model loads, and gives the listener for the progress of a download.
LoadingDisplay = Callable[[], AbstractContextManager[Emit]]


async def check_model(
    service: ServiceSettings,
    key: ApiKey | None,
    root: Path,
    tool_format: ToolFormat,
    show_loading: LoadingDisplay,
) -> CapabilityReport:
    """Return what the model can do. `key` is None for a provider that takes none."""
    async with AsyncExitStack() as cleanup:
        if key:
            model = connect(service, key)
            cleanup.push_async_callback(model.close)
        else:
            pool = ModelPool()
            cleanup.push_async_callback(pool.close)
            with show_loading() as on_progress:
                model = await pool.get(service, root, on_progress)
        if service.provider == "replay":
            return CapabilityReport("the script can be played")
        return await check(model, tool_format)


async def list_models(service: ServiceSettings, key: ApiKey) -> tuple[str, ...]:
    model = connect(service, key)
    try:
        return await model.names()
    finally:
        await model.close()
