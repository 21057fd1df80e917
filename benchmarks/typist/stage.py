"""What a driver is given, and what it must offer.

A driver is a module named after its editor, with a context manager `open_editor(stage)` that gives an
`Editor`. By then `stage.program` must be starting as the plugin's server, BESIDE and LOG must be open, and
the keyboard must be in TYPED, on the empty line TYPING_LINE. The driver also makes the link slow, if asked.
"""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import pytest
from link import Link
from model import START

from support import Project, Service
from support.isolation import isolate, stop_server_of

SLOW_SECONDS = 0.04  # each way


class Editor(Protocol):
    """Is called from the main thread only."""

    def press(self, key: str) -> None:
        """A letter, a space or a newline, sent to whatever has the keyboard."""

    def save(self) -> None:
        """Presses the keys that save the file, and does not wait."""

    def finish(self) -> list[str]:
        """Saves every file and waits for that. Gives a sentence for each thing that got in the way."""


@dataclass(frozen=True)
class Stage:
    folder: Path  # for the editor's own files
    project: Project
    service: Service  # the model of the editor's Tenon
    link: Link
    program: Path  # stands for `tenon`; its `serve` goes through the link
    slow: bool
    builds: Path  # where the plugin is built, unless it is there already


@contextlib.contextmanager
def set_stage(folder: Path, builds: Path, *, slow: bool) -> Iterator[Stage]:
    with contextlib.closing(Service()) as service, pytest.MonkeyPatch.context() as patch:
        isolate(patch, folder / "home", service.url)
        patch.setenv("ANTHROPIC_API_KEY", service.key)
        project = Project(folder / "project", folder / "home")
        project.configure(auto_approve=["read", "edit", "command"])
        for name, text in START.files("").items():
            project.write(name, text)
        with contextlib.ExitStack() as stack:
            stack.callback(stop_server_of, project.home)
            link = stack.enter_context(contextlib.closing(Link(project.root, folder / "server.log")))
            yield Stage(folder, project, service, link, link.write_program(folder / "tenon"), slow, builds)
