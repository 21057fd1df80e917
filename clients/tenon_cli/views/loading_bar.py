"""The progress bar for a model that is being downloaded and loaded."""

import contextlib
from collections.abc import Iterator

from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn

from tenon.core.events import DownloadProgress, Emit, Event
from tenon.text.display import one_line


@contextlib.contextmanager
def loading_bar() -> Iterator[Emit]:
    columns = TextColumn("{task.description}", markup=False), BarColumn(), DownloadColumn()
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Loading the model", total=None)

        def show(event: Event) -> None:
            if isinstance(event, DownloadProgress):
                bar.update(task, description=one_line(event.name), completed=event.done, total=event.total)

        yield show
