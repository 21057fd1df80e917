"""One running language server, which is shown the text that the tasks see."""

import asyncio
import contextlib
import itertools
from collections.abc import Callable, Collection, Coroutine, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from tenon.core.errors import ToolError
from tenon.core.language_servers import Diagnostic, Report, SourceLocation
from tenon.core.process_groups import ProcessGroups
from tenon.text.display import one_line
from tenon.text.lines import CODE_UNITS, Lines
from tenon.workspace.bounds import Bounds
from tenon.workspace.files import Files
from tenon.workspace.language_servers.connection import Connection
from tenon.workspace.language_servers.disk_changes import Stamps, file_events, stamp_files
from tenon.workspace.language_servers.document import Document
from tenon.workspace.language_servers.starter import Launch
from tenon.workspace.language_servers.table import Program, python_of

START_WAIT = 20.0  # seconds
ANSWER_WAIT = 30.0
HANG_WAIT = 20.0  # for any sign of life, once a report is overdue
_CHECK_WAIT = 120.0  # Nothing waits that long: a check goes on in the background.
_CAPABILITIES = {
    "general": {"positionEncodings": ["utf-16"]},
    "window": {"workDoneProgress": True},
    "workspace": {
        "configuration": True,
        "workspaceFolders": True,
        "didChangeWatchedFiles": {"dynamicRegistration": True, "relativePatternSupport": True},
        "workspaceEdit": {"documentChanges": True},
    },
    "textDocument": {
        "synchronization": {"didSave": True},
        "publishDiagnostics": {"versionSupport": True},
        "diagnostic": {},
        "definition": {"linkSupport": True},
        "references": {},
        "rename": {},
    },
}


class Server:
    def __init__(self, program: Program, launch: Launch, files: Files, groups: ProcessGroups) -> None:
        self._language = program.language
        self._launch = launch
        self._files = files
        self._capabilities: dict[str, Any] = {}
        self._documents: dict[Path, Document] = {}
        self._versions = itertools.count(1)  # A file that is opened again must not repeat a version.
        self._revision = 0  # It grows with any change, since that may break any other file.
        self._stamps: Stamps = {}
        self._syncing = asyncio.Lock()
        self._jobs: set[asyncio.Task[None]] = set()
        self._hang_check: asyncio.Task[None] | None = None
        self._loading: set[object] = set()  # the tokens of the work that the server says it is doing
        self._connection = Connection(
            program.line,
            groups,
            {
                "textDocument/publishDiagnostics": self._on_diagnostics,
                "workspace/configuration": self._on_configuration,
                "client/registerCapability": self._on_registration,
                "$/progress": self._on_progress,
                "workspace/workspaceFolders": lambda params: self._folders(),
                "client/unregisterCapability": lambda params: None,
                "window/workDoneProgress/create": lambda params: None,
                "window/showMessageRequest": lambda params: None,
                "workspace/diagnostic/refresh": lambda params: None,
            },
        )
        self.failure = self._connection.failure
        self.has_started = False
        self._starting = self._in_background(self._start())

    async def close(self) -> None:
        await self._connection.close()
        await asyncio.gather(*self._jobs, return_exceptions=True)
        await self._connection.close()  # The process may have been starting just then.

    def diagnostics(self) -> dict[Path, list[Diagnostic]]:
        reports = {path: self._report_on(path) for path in self._documents}
        return {path: list(found.diagnostics) for path, found in reports.items() if found.status == "checked"}

    async def diagnose(self, paths: Collection[Path], seconds: float, bounds: Bounds) -> dict[Path, Report]:
        loop = asyncio.get_running_loop()
        deadline = loop.time() + seconds
        await asyncio.wait([self._starting], timeout=seconds)
        if not self.has_started:
            return {path: self._report_on(path) for path in paths}
        await self._sync(paths, bounds)
        for path in self._documents.keys() & paths:
            self._ask_for_report(self._documents[path])
        for path in paths:
            if path in self._documents and self._report_on(path).status == "checking":
                awaited: list[asyncio.Future[Any]] = [self._documents[path].report, self.failure]
                await asyncio.wait(awaited, timeout=deadline - loop.time(), return_when="FIRST_COMPLETED")
        reports = {path: self._report_on(path) for path in paths}
        is_overdue = any(report.status == "checking" for report in reports.values())
        if is_overdue and (self._hang_check is None or self._hang_check.done()):
            self._hang_check = self._in_background(self._connection.end_if_hung(HANG_WAIT))
        return reports

    async def navigate(
        self, kind: str, location: SourceLocation, bounds: Bounds
    ) -> list[SourceLocation] | None:
        if not await self._can(kind):
            return None
        more = {"context": {"includeDeclaration": True}} if kind == "references" else {}
        answer = await self._ask(kind, location, [], bounds, more) or []
        found = []
        for place in answer if isinstance(answer, list) else [answer]:
            path = Connection.path_of(place.get("targetUri") or place["uri"])
            span = place.get("targetSelectionRange") or place["range"]
            if path is None:
                continue
            # An editable install leads to the project's file, but only the project has the packages.
            own_copy = self._files.in_worktree(path)
            found.append(SourceLocation(own_copy if own_copy.exists() else path, span["start"]["line"] + 1))
        return found

    async def rename(
        self, location: SourceLocation, name: str, bounds: Bounds
    ) -> dict[Path, Callable[[str], str]] | None:
        if not await self._can("rename"):
            return None
        edits = _edits_by_file(await self._ask("rename", location, [], bounds, {"newName": name}))
        if not edits.keys() <= self._documents.keys():
            # The server has read those files itself, perhaps in another encoding or with their BOM.
            edits = _edits_by_file(await self._ask("rename", location, [*edits], bounds, {"newName": name}))
        return {path: partial(_patched, found, self._encoding) for path, found in edits.items()}

    async def _start(self) -> None:
        root = self._files.root
        try:
            self._stamps = await stamp_files(root, self._language)
            await self._connection.start(self._launch, root)
            params = {
                "processId": None,  # It would mean nothing in a sandbox.
                "clientInfo": {"name": "Tenon"},
                "rootUri": root.as_uri(),
                "workspaceFolders": self._folders(),
                "capabilities": _CAPABILITIES,
                "initializationOptions": self._language.options,
            }
            answer = await self._connection.request("initialize", params, START_WAIT)
            self._capabilities = dict(answer["capabilities"])
        except ToolError as error:
            self._connection.fail(f"could not start: {error.reason.rstrip('.')}")
        except (TypeError, KeyError):
            self._connection.fail("answered initialize without its capabilities")
        else:
            self._connection.notify("initialized", {})
            self.has_started = True

    @property
    def _encoding(self) -> str:
        chosen = self._capabilities.get("positionEncoding")
        return chosen if chosen in CODE_UNITS else "utf-16"

    def _offers(self, feature: str) -> bool:
        return self._capabilities.get(f"{feature}Provider") not in (None, False)

    async def _can(self, feature: str) -> bool:
        await asyncio.wait([self._starting])
        if self.failure.done():
            raise self._connection.fail("is gone")
        return self._offers(feature)

    async def _ask(
        self, feature: str, location: SourceLocation, others: Sequence[Path], bounds: Bounds, more: Any
    ) -> Any:
        path = location.path
        await self._sync([path, *others], bounds)
        if path not in self._documents:
            raise ToolError(f"{self._files.label(path)} cannot be shown to a language server.")
        lines = Lines(self._documents[path].text)
        line, index = lines.locate(location.line - 1, location.column, "utf-16")
        codec, unit_size = CODE_UNITS[self._encoding]
        character = len(lines.line(line)[:index].encode(codec, "surrogatepass")) // unit_size
        params = {"textDocument": {"uri": path.as_uri()}, "position": {"line": line, "character": character}}
        try:
            async with asyncio.timeout(ANSWER_WAIT * 2):
                return await self._request_loaded(f"textDocument/{feature}", params | more, ANSWER_WAIT)
        except TimeoutError:
            raise ToolError(
                "The language server is still loading the project.", advice="Try later, or use search_files."
            ) from None

    async def _request_loaded(self, method: str, params: Any, seconds: float) -> Any:
        """Return an answer that was given with the project loaded. An earlier one may be empty or partial."""
        answer = await self._connection.request(method, params, seconds)
        if not self._loading:
            return answer
        while self._loading and not self.failure.done():
            await asyncio.wait([self.failure], timeout=0.05)
        return await self._connection.request(method, params, seconds)

    async def _sync(self, paths: Collection[Path], bounds: Bounds) -> None:
        """Tell the server of all that has changed, and open these files and every unsaved one."""
        async with self._syncing:
            stamps = await stamp_files(self._files.root, self._language)
            unsaved = [buffer.path for buffer in self._files.stale_on_disk()]
            unsaved = [path for path in unsaved if self._language.covers(path) and bounds.contains(path)]
            texts = {}
            for path in dict.fromkeys([*self._documents, *unsaved, *paths]):
                with contextlib.suppress(ToolError):  # It is binary, or cannot be read.
                    if not bounds.is_secret(path):
                        texts[path] = (await self._files.read(path)).text

            events = file_events(self._files.root, self._stamps, stamps)
            self._stamps = stamps
            for path in [path for path in self._documents if texts.get(path) is None]:
                del self._documents[path]
                self._revision += 1
                self._notify_about("didClose", path)
            if events:
                self._revision += 1
                self._connection.notify("workspace/didChangeWatchedFiles", {"changes": events})
            for path, text in texts.items():
                if text is not None:
                    self._show(path, text, is_unsaved=self._files.is_unsaved(path))

    def _show(self, path: Path, text: str, *, is_unsaved: bool) -> None:
        document = self._documents.get(path)
        if document is None:
            document = Document(path, text, next(self._versions))
            self._documents[path] = document
            if is_unsaved:
                self._revision += 1
            language_id = self._language.id_of(path)
            self._notify_about("didOpen", path, languageId=language_id, version=document.version, text=text)
        elif document.text != text:
            document.text = text
            self._revision += 1
            self._send_text(document)
            if not is_unsaved:
                self._notify_about("didSave", path)
        else:
            return
        if not self._offers("diagnostic"):
            document.expect_report(self._revision)

    def _send_text(self, document: Document) -> None:
        document.version = next(self._versions)
        params = {
            "textDocument": {"uri": document.path.as_uri(), "version": document.version},
            "contentChanges": [{"text": document.text}],
            "forceRebuild": True,  # Without this, clangd is silent about a text that it has seen.
        }
        self._connection.notify("textDocument/didChange", params)

    def _notify_about(self, event: str, path: Path, **fields: object) -> None:
        self._connection.notify(f"textDocument/{event}", {"textDocument": {"uri": path.as_uri(), **fields}})

    def _ask_for_report(self, document: Document) -> None:
        if document.revision == self._revision and self._report_on(document.path).status != "failed":
            return
        document.expect_report(self._revision)
        if self._offers("diagnostic"):
            self._in_background(self._pull(document, self._revision))
        else:
            # Another file has changed. Only a new version tells the next report from the ones before it.
            self._send_text(document)

    async def _pull(self, document: Document, revision: int) -> None:
        params = {"textDocument": {"uri": document.path.as_uri()}}
        try:
            answer = await self._request_loaded("textDocument/diagnostic", params, _CHECK_WAIT)
            report = document.parse(answer["items"] or [])
        except ToolError as error:
            report = Report("failed", cause=error.reason)
        except (TypeError, KeyError):
            report = Report("failed", cause="The language server's report was malformed.")
        if document.revision == revision:
            document.settle(report)

    def _report_on(self, path: Path) -> Report:
        document = self._documents.get(path)
        if document and document.revision == self._revision and document.report.done():
            return document.report.result()
        if self.failure.done():
            return Report("failed", cause=self.failure.result())
        return Report("unserved" if self.has_started and not document else "checking")

    def _in_background(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        job = asyncio.create_task(work)
        self._jobs.add(job)
        job.add_done_callback(self._jobs.discard)
        return job

    def _folders(self) -> list[dict[str, str]]:
        return [{"uri": self._files.root.as_uri(), "name": self._files.root.name}]

    def _on_diagnostics(self, params: Any) -> None:
        path = Connection.path_of(params["uri"])
        if path in self._documents and not self._offers("diagnostic"):
            self._documents[path].take_pushed(params.get("version"), params["diagnostics"] or [])

    def _on_configuration(self, params: Any) -> list[object]:
        sections: dict[str, object] = {"gopls": self._language.options}
        environment = self._launch.environment.get("VIRTUAL_ENV")
        if environment:
            sections["python"] = {"pythonPath": str(python_of(Path(environment)))}
        return [sections.get(item.get("section")) for item in params["items"]]

    def _on_registration(self, params: Any) -> None:
        for registration in params["registrations"]:
            feature = registration["method"].removeprefix("textDocument/")
            if feature == "diagnostic" and not self._offers(feature):
                self._revision += 1  # The reports that are awaited will not be pushed.
            self._capabilities[f"{feature}Provider"] = True

    def _on_progress(self, params: Any) -> None:
        kind = params["value"].get("kind")
        if kind == "begin":
            self._loading.add(params["token"])
        elif kind == "end":
            self._loading.discard(params["token"])


def _edits_by_file(answer: Any) -> dict[Path, list[Any]]:
    """Return the text edits of a `WorkspaceEdit`, and refuse one that does anything else."""
    answer = answer or {}
    by_uri = list((answer.get("changes") or {}).items())
    if answer.get("documentChanges"):
        if any("kind" in change for change in answer["documentChanges"]):
            raise ToolError("Nothing was renamed: it would move files.", advice="Use move_file and edits.")
        by_uri = [(change["textDocument"]["uri"], change["edits"]) for change in answer["documentChanges"]]
    edits: dict[Path, list[Any]] = {}
    for uri, found in by_uri:
        path = Connection.path_of(uri)
        if path is None:
            raise ToolError(f"Nothing was renamed: it would change {one_line(uri)}, which is no file.")
        edits.setdefault(path, []).extend(found)
    return edits


def _patched(edits: list[Any], encoding: str, text: str) -> str:
    lines = Lines(text)

    def offset(edit: Any, side: str) -> int:
        position = edit["range"][side]
        line, index = lines.locate(position["line"], position["character"], encoding)
        return lines.offset(line) + index

    in_order = sorted(edits, key=lambda edit: offset(edit, "start"))
    for edit in reversed(in_order):
        text = text[: offset(edit, "start")] + edit["newText"] + text[offset(edit, "end") :]
    return text
