"""Checks each thing that Tenon needs, and says how to fix what is wrong."""

import asyncio
import contextlib
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tenon.config.directories import data_dir
from tenon.config.keys import ApiKeyResolver, address, key_variable
from tenon.config.settings import Layer, Settings, load_settings, user_config
from tenon.config.store import require_writable
from tenon.core.editor import Editor
from tenon.core.errors import TenonError, ToolError
from tenon.ipc.address import make_address
from tenon.ipc.control import other_build_warnings, server_status
from tenon.mcp.hub import McpHub
from tenon.onboarding.end_to_end_check import check_end_to_end
from tenon.onboarding.findings import Finding, ReportFinding, Verdict
from tenon.onboarding.model_check import LoadingDisplay, check_model
from tenon.text.display import count, one_line
from tenon.tools.actions.server_starter import answers_file, stored_answers
from tenon.workspace.bounds import Bounds
from tenon.workspace.checkpoints.store import require_git
from tenon.workspace.files import Files
from tenon.workspace.language_servers import table
from tenon.workspace.programs import run_program
from tenon.workspace.sandbox.sandbox import Sandbox
from tenon.workspace.search import ripgrep

_NOT_ABOUT_THE_MODEL = ("settings", "MCP", "sandbox", "server", "languages")
_MCP_TIMEOUT = 20  # seconds; npx may first have to fetch a server


@dataclass(frozen=True)
class Diagnosis:
    ok: bool
    summary: str


class Doctor:
    def __init__(self, root: Path, on_finding: ReportFinding, show_loading: LoadingDisplay) -> None:
        self._root = root
        self._on_finding = on_finding
        self._show_loading = show_loading
        self._failures = 0
        self._has_model_notes = False

    async def run(self, flags: Layer, *, end_to_end: bool = False) -> Diagnosis:
        """Run every check. With `end_to_end`, the model also works through a task, which costs money."""
        settings = self._check_settings(flags)
        if settings:
            await self._check_model(settings)
            if end_to_end and not self._failures:
                await check_end_to_end(settings, self._record)
        with self._checking("data"):
            self._report("ok", "data", str(require_writable(data_dir())))
        with self._checking("server"):
            await self._check_server()
        await self._check_ripgrep()
        with self._checking("git"):
            await self._check_git()
        with self._checking("sandbox"):
            await self._check_sandbox(enabled=bool(settings and settings.sandbox))
        if settings:
            with self._checking("languages"):
                self._check_language_servers(settings)
        with self._checking("MCP"):
            await self._check_mcp_servers()
        return self._diagnosis()

    def _diagnosis(self) -> Diagnosis:
        if self._failures:
            return Diagnosis(False, f"{count(self._failures, 'problem')} to fix.")
        if self._has_model_notes:
            return Diagnosis(True, "Nothing failed, but read the notes: tasks may go badly with this model.")
        return Diagnosis(True, "All is well.")

    def _check_settings(self, flags: Layer) -> Settings | None:
        with self._checking("settings"):
            settings, warnings = load_settings(self._root, flags=flags)
            path = user_config()
            self._report("ok", "settings", str(path) if path.exists() else f"defaults; there is no {path}")
            for warning in warnings:
                self._report("note", "settings", warning)
            return settings
        return None

    async def _check_model(self, settings: Settings) -> None:
        key = None
        if key_variable(settings):
            with self._checking("key"):
                key = await asyncio.to_thread(ApiKeyResolver().find, settings)
                source = f"from {key.source}" if key.secret else "none"
                self._report("ok", "key", f"{source}, for {address(settings)}")
            if not key:
                return
        with self._checking("model"):
            report = await check_model(settings, key, self._root, settings.tool_format, self._show_loading)
            self._report("ok", "model", report.summary)
            for note in report.notes:
                self._report("note", "model", note)

    async def _check_server(self) -> None:
        report = await asyncio.to_thread(server_status)
        if report:
            self._report("ok", "server", report.describe())
        else:
            try:
                make_address()
                self._report("ok", "server", "none is running; an editor or the chat starts one")
            except OSError as error:
                self._report("note", "server", f"None can start, so each window works alone: {error}.")
        for warning in await asyncio.to_thread(other_build_warnings):
            self._report("note", "server", warning)

    async def _check_ripgrep(self) -> None:
        try:
            version = await ripgrep.scan(["--version"], self._root, lambda lines: next(lines, b""))
            self._report("ok", "ripgrep", version.decode(errors="replace").strip())
        except ToolError:
            self._report("fail", "ripgrep", "Cannot run `rg`. Install Tenon again, which brings it.")

    async def _check_git(self) -> None:
        require_git()
        result = await run_program(["git", "--version"], self._root)
        output = (result.stdout + result.stderr).decode(errors="replace").strip()
        if result.returncode:
            raise TenonError(f"git does not run ({output}). Install it again.")
        self._report("ok", "git", output)

    async def _check_sandbox(self, *, enabled: bool) -> None:
        backend = await Sandbox(Files(self._root, Editor()), self._root).backend(Bounds(self._root))
        if backend.problem:
            self._report("fail" if enabled else "note", "sandbox", backend.problem)
        else:
            hint = "" if enabled else "; `sandbox = true` turns it on"
            self._report("ok", "sandbox", f"{backend.program} holds{hint}")

    def _check_language_servers(self, settings: Settings) -> None:
        """Report what is installed. Nothing is started, since that may run the project's code."""
        languages = table.languages(settings)
        present = table.languages_in(self._root, languages)
        answers = stored_answers(self._root.resolve())
        for language in languages:
            program = table.find_program(language, [self._root])
            if program is None:
                if language in present:
                    verdict: Verdict = "fail" if language.is_configured else "note"
                    self._report(verdict, "languages", table.not_installed(language))
                continue
            found = f"{language.name}: {one_line(shlex.join(program.arguments), 1000)}"
            if language.is_configured or answers.get(program.line):
                self._report("ok", "languages", found)
            elif program.line in answers:
                undo = f"To be asked again, delete {answers_file(self._root.resolve())}."
                self._report("note", "languages", f"{found}; you declined it here. {undo}")
            else:
                self._report("ok", "languages", f"{found}; it needs approval like a command")

    async def _check_mcp_servers(self) -> None:
        hub = McpHub(self._root)
        try:
            warnings = await hub.prepare([self._root])
            server_labels = tuple(hub.server(server.name).label for server in hub.status())
            for warning in warnings:
                if not warning.startswith(server_labels):  # Each server gets its own line below.
                    self._report("fail", "MCP", warning)
            await hub.settle(_MCP_TIMEOUT)
            servers = hub.status()
        finally:
            await hub.close()
        if not servers:
            self._report("ok", "MCP", "no servers; `tenon mcp` tells how to add some")
        for server in servers:
            if server.state == "disabled":
                self._report("note", "MCP", f"{server.name} is disabled")
            elif server.state != "ready":
                problem = server.error or "It does not answer. Try it by itself, or disable it."
                self._report("fail", "MCP", f"{server.name}: {problem}")
            else:
                self._report("ok", "MCP", f"{server.name}: {count(len(server.tools), 'tool')}")

    @contextlib.contextmanager
    def _checking(self, subject: str) -> Iterator[None]:
        try:
            yield
        except (TenonError, OSError) as error:
            self._report("fail", subject, str(error))

    def _report(self, verdict: Verdict, subject: str, text: str) -> None:
        self._record(Finding(verdict, subject, text))

    def _record(self, finding: Finding) -> None:
        if finding.verdict == "fail":
            self._failures += 1
        elif finding.verdict == "note" and finding.subject not in _NOT_ABOUT_THE_MODEL:
            self._has_model_notes = True
        self._on_finding(finding)
