"""Shows the findings of `/review` as diagnostics, and keeps them on their lines while the user types."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from lsprotocol import types

from tenon.agent.agent import Agent
from tenon.agent.editor_disk import stamp_of, text_on_disk
from tenon.core.findings import FINDING_SOURCE, Finding
from tenon.lsp.buffers.buffers import Buffers
from tenon.lsp.client import LspClient
from tenon.lsp.published_diagnostics import PublishedDiagnostics, whole_lines
from tenon.text.display import printable, shorten
from tenon.text.findings import followed, line_hashes

_LONGEST_MESSAGE = 4000  # characters


@dataclass(frozen=True)
class PlacedFinding:
    agent: Agent
    finding: Finding  # as it lies in this editor's text

    @property
    def diagnostic(self) -> types.Diagnostic:
        finding = self.finding
        return types.Diagnostic(
            range=whole_lines(finding.start, finding.end - finding.start),
            message=printable(shorten(finding.message, _LONGEST_MESSAGE)),
            severity=types.DiagnosticSeverity.Warning,
            source=FINDING_SOURCE,
        )


class FindingMarks:
    def __init__(
        self,
        client: LspClient,
        editor: Buffers,
        agents: Mapping[Path, Agent],
        published: PublishedDiagnostics,
    ) -> None:
        self._client = client
        self._editor = editor
        self._agents = agents
        self._published = published
        self._stored: list[tuple[Agent, Finding]] = []
        self._placed: dict[str, PlacedFinding] = {}  # by the finding's id
        self._marks: dict[str, list[types.Diagnostic]] = {}  # by URI, as they were last published
        self._hashes: dict[
            Path, tuple[object, str]
        ] = {}  # with the text or the file's stamp that they are of
        self._open_uris: set[str] = set()
        self._must_load = False
        self._must_place = False
        self._job: asyncio.Task[None] | None = None
        editor.watch(self._follow_buffers)

    def reload(self) -> None:
        """Read the findings again, and put them where they now belong."""
        self._must_load = True
        self._start_update()

    async def current(self) -> list[PlacedFinding]:
        """Return the findings that are shown, once they have caught up with the user's typing."""
        if self._job and self._stored:
            await asyncio.wait([self._job])
        return list(self._placed.values())

    def _follow_buffers(self) -> None:
        if self._editor.documents.keys() != self._open_uris:
            self._open_uris = set(self._editor.documents)
            # Some editors drop a file's diagnostics when it closes, or ignore them until it opens.
            self._marks = {uri: [] for uri in self._marks}
            self.reload()
        elif self._stored:
            self._start_update()

    def _start_update(self) -> None:
        self._must_place = True
        if self._job is None or self._job.done():
            self._job = self._client.spawn(self._update())

    async def _update(self) -> None:
        while self._must_place:
            self._must_place = False
            if self._must_load:
                self._must_load = False
                agents = list(self._agents.values())
                self._stored = [(agent, finding) for agent in agents for finding in await agent.findings()]
            await self._place()
            self._publish()

    async def _place(self) -> None:
        if not self._stored:
            self._placed = {}
            self._hashes = {}
            return
        documents = {finding.path: self._editor.document(finding.path) for _, finding in self._stored}
        texts = {path: document.text for path, document in documents.items() if document}
        before = self._placed
        self._placed = await asyncio.to_thread(self._follow_lines, texts)
        # A finding that never had a place here may still hold for the unsaved text of another editor.
        for finding_id in before.keys() - self._placed.keys():
            lost = before[finding_id]
            if lost.finding.path in texts:
                await lost.agent.dismiss_finding(finding_id)

    def _follow_lines(self, texts: Mapping[Path, str]) -> dict[str, PlacedFinding]:
        """Find each finding in its buffer, or else on the disk. Call this in a thread."""
        placed = {}
        for agent, stored in self._stored:
            hashes = self._hashes_of(stored.path, texts.get(stored.path))
            earlier = self._placed.get(stored.id)
            finding = followed(earlier.finding if earlier else stored, hashes)
            if finding:
                placed[stored.id] = PlacedFinding(agent, finding)
        return placed

    def _hashes_of(self, path: Path, text: str | None) -> str:
        version = stamp_of(path) if text is None else text
        if path not in self._hashes or self._hashes[path][0] != version:
            current = text_on_disk(path) if text is None else text
            self._hashes[path] = (version, line_hashes(current or ""))
        return self._hashes[path][1]

    def _publish(self) -> None:
        marks: dict[str, list[types.Diagnostic]] = defaultdict(list)
        for placed in self._placed.values():
            marks[self._editor.uri(placed.finding.path)].append(placed.diagnostic)
        if marks != self._marks:
            self._marks = marks
            self._published.replace(FINDING_SOURCE, marks)
