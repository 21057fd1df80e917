"""A workspace's own language servers: one for each language, started at first need."""

import asyncio
import importlib
import time
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from tenon.core.errors import ToolError
from tenon.core.language_servers import Diagnostic, LanguageServers, Report, SourceLocation
from tenon.core.process_groups import ProcessGroups
from tenon.workspace.files import Files
from tenon.workspace.language_servers import table
from tenon.workspace.language_servers.disk_changes import installed_packages
from tenon.workspace.language_servers.starter import Asking, Starter, current_starter
from tenon.workspace.language_servers.table import Language, Program

if TYPE_CHECKING:
    from tenon.workspace.language_servers.server import Server

IDLE_TIME = 600.0  # seconds after which a server ends, and its failures are forgotten
_MOST_FAILURES = 3


@dataclass
class _Running:
    server: "Server"
    program: Program
    packages: list[str]  # as they were at its start
    is_sandboxed: bool
    failures: int  # of the servers before it
    last_used: float


class _GivenUpError(ToolError):
    pass


class ServerPool(LanguageServers):
    def __init__(self, files: Files, project_root: Path) -> None:
        self._files = files
        # A worktree has no installed packages unless its setup made some, so the project's come next.
        self.folders = list(dict.fromkeys([files.root, project_root]))
        self._groups = ProcessGroups()
        self._running: dict[str, _Running] = {}
        self._starting: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._idle_watch: asyncio.Task[None] | None = None

    @property
    def available(self) -> bool:  # type: ignore[override]
        """Whether a server could be started. This starts nothing, and looks at only a few folders."""
        starter = current_starter()
        if starter is None:
            return False
        if any(language.name in self._running for language in starter.languages):
            return True
        present = table.languages_in(self._files.root, starter.languages)
        return any(found.is_configured or table.find_program(found, self.folders) for found in present)

    def language_of(self, path: Path) -> Language | None:
        starter = current_starter()
        if starter is None or not starter.bounds.contains(path):
            return None
        return next((language for language in starter.languages if language.covers(path)), None)

    def diagnostics(self) -> dict[Path, list[Diagnostic]]:
        found = {}
        for running in self._running.values():
            found.update(running.server.diagnostics())
        return found

    async def diagnose(self, paths: Collection[Path], seconds: float) -> dict[Path, Report]:
        by_language: dict[str, list[Path]] = {}
        for path in paths:
            language = self.language_of(path)
            if language:
                by_language.setdefault(language.name, []).append(path)
        reports = dict.fromkeys(paths, Report("unserved"))
        for found in await asyncio.gather(
            *(self._diagnose(group, seconds) for group in by_language.values())
        ):
            reports.update(found)
        return reports

    async def navigate(
        self, kind: Literal["definition", "references"], location: SourceLocation
    ) -> list[SourceLocation] | None:
        starter = current_starter()
        language = self.language_of(location.path)
        if not (starter and language):
            return None
        server = await self._server_for(language, starter, "wait")
        return await server.navigate(kind, location, starter.bounds)

    async def rename(self, location: SourceLocation, name: str) -> dict[Path, Callable[[str], str]] | None:
        starter = current_starter()
        language = self.language_of(location.path)
        if not (starter and language):
            return None
        server = await self._server_for(language, starter, "wait")
        return await server.rename(location, name, starter.bounds)

    async def stop_unsandboxed(self) -> None:
        """End the servers that would run, with all the user's rights, what a sandboxed task writes."""
        await self._stop_where(lambda running: not running.is_sandboxed)

    async def close(self) -> None:
        if self._idle_watch:
            self._idle_watch.cancel()
        await self._stop_where(lambda running: True)
        await self._groups.close()

    async def _diagnose(self, paths: list[Path], seconds: float) -> dict[Path, Report]:
        """Return reports on files of one language."""
        starter = current_starter()
        language = self.language_of(paths[0])
        assert starter and language
        # An edit to a loose script is not worth a question.
        is_project = any(table.is_in_a_project(path, language, self._files.root) for path in paths)
        try:
            server = await self._server_for(language, starter, "briefly" if is_project else "never")
        except _GivenUpError as error:
            return dict.fromkeys(paths, Report("failed", cause=error.reason))
        except ToolError as error:
            return dict.fromkeys(paths, Report("unserved", cause=error.reason))
        try:
            return await server.diagnose(paths, seconds, starter.bounds)
        except ToolError as error:
            return dict.fromkeys(paths, Report("failed", cause=error.reason))

    async def _server_for(self, language: Language, starter: Starter, asking: Asking) -> "Server":
        """Return the language's server, which may still be starting, or raise why there is none."""
        program = await asyncio.to_thread(table.find_program, language, self.folders)
        if program is None:
            if language.is_configured:
                starter.warn(table.not_installed(language))
            raise ToolError(table.not_installed(language), advice="Use search_files.")
        packages = await asyncio.to_thread(installed_packages, language, self.folders)
        # Each task needs its own permission, even for a server that runs already.
        await starter.permit(program, asking)
        async with self._starting[language.name]:
            running = self._running.get(language.name)
            failures = 0
            if running and running.program == program and running.packages == packages:
                if running.server.failure.done():
                    failures = self._count_failure(running, starter)
                elif running.is_sandboxed or not starter.is_sandboxed:
                    running.last_used = time.monotonic()
                    return running.server
            if running:
                await running.server.close()
            return await self._start(program, packages, failures, starter)

    def _count_failure(self, running: _Running, starter: Starter) -> int:
        """Return how often the server has failed, or raise if another start is not worth it."""
        cause = running.server.failure.result()
        starter.warn(cause)
        failures = running.failures + 1
        # One that could not even start would only keep each call waiting.
        if failures == _MOST_FAILURES or not running.server.has_started:
            advice = f"It is not started again for {IDLE_TIME / 60:g} minutes. Use search_files."
            raise _GivenUpError(cause, advice=advice)
        return failures

    async def _start(
        self, program: Program, packages: list[str], failures: int, starter: Starter
    ) -> "Server":
        launch = await starter.launch(program)
        # Loading pygls takes long enough to hold up suggestions.
        await asyncio.to_thread(importlib.import_module, "tenon.workspace.language_servers.server")
        from tenon.workspace.language_servers.server import Server

        server = Server(program, launch, self._files, self._groups)
        self._running[program.language.name] = _Running(
            server, program, packages, starter.is_sandboxed, failures, time.monotonic()
        )
        if self._idle_watch is None or self._idle_watch.done():
            self._idle_watch = asyncio.create_task(self._end_idle_servers())
        return server

    async def _end_idle_servers(self) -> None:
        while self._running:
            await asyncio.sleep(IDLE_TIME / 10)
            await self._stop_where(lambda running: time.monotonic() - running.last_used > IDLE_TIME)

    async def _stop_where(self, condition: Callable[[_Running], bool]) -> None:
        names = [name for name, running in self._running.items() if condition(running)]
        await asyncio.gather(*[self._running.pop(name).server.close() for name in names])
