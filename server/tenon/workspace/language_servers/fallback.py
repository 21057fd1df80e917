"""Chooses between the editors' language servers and Tenon's own."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import Literal

from tenon.core.language_servers import Diagnostic, LanguageServers, Report, SourceLocation
from tenon.workspace.language_servers.pool import ServerPool


class EditorsFirst(LanguageServers):
    """Tenon's own servers get only what no editor serves."""

    def __init__(self, editors: LanguageServers, own: ServerPool) -> None:
        self._editors = editors
        self._own = own

    @property
    def available(self) -> bool:  # type: ignore[override]
        return self._editors.available or self._own.available

    def diagnostics(self) -> dict[Path, list[Diagnostic]]:
        return self._own.diagnostics() | self._editors.diagnostics()

    async def diagnose(self, paths: Collection[Path], seconds: float) -> dict[Path, Report]:
        reports = await self._editors.diagnose(paths, seconds)
        served = [self._own.language_of(path) for path in paths if reports[path].status != "unserved"]
        others = [path for path in paths if self._own.language_of(path) not in (None, *served)]
        return reports | await self._own.diagnose(others, seconds)

    async def navigate(
        self, kind: Literal["definition", "references"], location: SourceLocation
    ) -> list[SourceLocation] | None:
        places = await self._editors.navigate(kind, location)
        return await self._own.navigate(kind, location) if places is None else places

    async def rename(self, location: SourceLocation, name: str) -> dict[Path, Callable[[str], str]] | None:
        patches = await self._editors.rename(location, name)
        return await self._own.rename(location, name) if patches is None else patches
