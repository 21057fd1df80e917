"""The language servers of several editors as one set."""

import asyncio
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Literal

from tenon.core.language_servers import Diagnostic, LanguageServers, Report, SourceLocation
from tenon.workspace.editors.registry import ConnectedEditor
from tenon.workspace.editors.scope import EditorScope


class RoutedLanguageServers(LanguageServers):
    """A file's servers are those of the editor that holds it, since only they have seen its text."""

    def __init__(self, scope: EditorScope) -> None:
        self._scope = scope

    @property
    def available(self) -> bool:  # type: ignore[override]
        return any(map(_has_servers, self._scope.in_use()))

    def diagnostics(self) -> dict[Path, list[Diagnostic]]:
        found = {}
        for connected in self._scope.in_use():
            is_related = self._scope.is_related(connected)
            for path, diagnostics in connected.editor.language_servers.diagnostics().items():
                if (is_related or self._scope.contains(path)) and self._editor_for(path) is connected:
                    found[path] = diagnostics
        return found

    async def diagnose(self, paths: Collection[Path], seconds: float) -> dict[Path, Report]:
        reports = dict.fromkeys(paths, Report("unserved"))
        by_servers: dict[LanguageServers, list[Path]] = {}
        for path in paths:
            connected = self._editor_for(path)
            if connected and connected.is_slow and not self._scope.is_own(connected):
                reports[path] = Report("failed", cause=f"{connected.name} does not answer.")
            elif connected:
                by_servers.setdefault(connected.editor.language_servers, []).append(path)
        checks = [servers.diagnose(held, seconds) for servers, held in by_servers.items()]
        for found in await asyncio.gather(*checks):
            reports.update(found)
        return reports

    async def navigate(
        self, kind: Literal["definition", "references"], location: SourceLocation
    ) -> list[SourceLocation] | None:
        return await self._servers_for(location.path).navigate(kind, location)

    async def rename(self, location: SourceLocation, name: str) -> dict[Path, Callable[[str], str]] | None:
        return await self._servers_for(location.path).rename(location, name)

    def _servers_for(self, path: Path) -> LanguageServers:
        connected = self._editor_for(path)
        return connected.editor.language_servers if connected else LanguageServers()

    def _editor_for(self, path: Path) -> ConnectedEditor | None:
        holders = self._scope.holders(path)
        if holders and holders[0].buffer.unsaved:
            # Another editor's servers would answer for the text on the disk.
            candidates = [holder.connected for holder in holders if holder.buffer.unsaved]
        else:
            candidates = [holder.connected for holder in holders] + self._scope.related()
        return next(filter(_has_servers, candidates), None)


def _has_servers(connected: ConnectedEditor) -> bool:
    return connected.editor.language_servers.available
