"""Trying the model that a service names."""

import contextlib
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn

from tenon.config.keys import ApiKey
from tenon.config.settings import ServiceSettings, ToolFormat
from tenon.core.events import DownloadProgress, Event
from tenon.models.capability_check import CapabilityReport, check
from tenon.models.providers import ModelPool, connect
from tenon.text.display import one_line


async def try_model(
    service: ServiceSettings, key: ApiKey | None, root: Path, tool_format: ToolFormat
) -> CapabilityReport:
    """`key` is None for a provider that has none."""
    async with contextlib.AsyncExitStack() as opened:
        if key:
            model = connect(service, key)
            opened.push_async_callback(model.close)
            return await check(model, tool_format)
        models = ModelPool()
        opened.push_async_callback(models.close)
        columns = TextColumn("{task.description}", markup=False), BarColumn(), DownloadColumn()
        console = Console(stderr=True)
        with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
            task = bar.add_task("Loading the model", total=None)

            def show(event: Event) -> None:
                if isinstance(event, DownloadProgress):
                    bar.update(
                        task, description=one_line(event.name), completed=event.done, total=event.total
                    )

            model = await models.get(service, root, show)
        return (
            CapabilityReport("the script can be played")
            if service.provider == "replay"
            else await check(model, tool_format)
        )


async def models_of(service: ServiceSettings, key: ApiKey) -> tuple[str, ...]:
    model = connect(service, key)
    try:
        return await model.names()
    finally:
        await model.close()
