"""`tenon doctor`: one line for each thing that Tenon needs, and how to fix what is wrong."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from tenon.config.directories import data_dir
from tenon.config.keys import ApiKeyResolver, address, key_variable
from tenon.config.settings import Layer, Settings, load_settings, user_config
from tenon.config.store import require_writable
from tenon.core.editor import Editor
from tenon.core.errors import TenonError, ToolError
from tenon.mcp.hub import McpHub
from tenon.text.display import count
from tenon.workspace.bounds import Bounds
from tenon.workspace.checkpoints.store import require_git
from tenon.workspace.files import Files
from tenon.workspace.programs import run_program
from tenon.workspace.sandbox.sandbox import Sandbox
from tenon.workspace.search import ripgrep
from tenon_cli import streams
from tenon_cli.onboarding.end_to_end_check import try_long_task
from tenon_cli.onboarding.model_check import try_model

MCP_PATIENCE = 20  # seconds; npx may first have to fetch a server


class Doctor:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._failures = 0
        self._doubts = 0  # notes on the model

    async def run(self, flags: Layer, *, long_task: bool = False) -> bool:
        """Whether all is well."""
        if settings := self._settings(flags):
            await self._model(settings)
            if long_task and not self._failures:
                await try_long_task(settings, self._report)
        with self._checking("data"):
            self._report("ok", "data", str(require_writable(data_dir())))
        await self._programs()
        with self._checking("sandbox"):
            await self._sandbox(chosen=bool(settings and settings.sandbox))
        with self._checking("MCP"):
            await self._servers()
        if self._failures:
            streams.say(f"\n{count(self._failures, 'problem')} to fix.")
        elif self._doubts:
            streams.say("\nNothing failed, but read the notes: tasks may go badly with this model.")
        else:
            streams.say("\nAll is well.")
        return not self._failures

    def _settings(self, flags: Layer) -> Settings | None:
        with self._checking("settings"):
            settings, warnings = load_settings(self._root, flags=flags)
            path = user_config()
            self._report("ok", "settings", str(path) if path.exists() else f"defaults; there is no {path}")
            for warning in warnings:
                self._report("note", "settings", warning)
            return settings
        return None

    async def _model(self, settings: Settings) -> None:
        key = None
        if key_variable(settings):
            with self._checking("key"):
                key = ApiKeyResolver().find(settings)
                source = f"from {key.source}" if key.secret else "none"
                self._report("ok", "key", f"{source}, for {address(settings)}")
            if not key:
                return
        with self._checking("model"):
            findings = await try_model(settings, key, self._root, settings.tool_format)
            self._report("ok", "model", findings.summary)
            for note in findings.notes:
                self._report("note", "model", note)

    async def _programs(self) -> None:
        try:
            version = await ripgrep.scan(["--version"], self._root, lambda lines: next(lines, b""))
            self._report("ok", "ripgrep", version.decode(errors="replace").strip())
        except ToolError:
            self._report("FAIL", "ripgrep", "Cannot run `rg`. Install Tenon again, which brings it.")
        with self._checking("git"):
            require_git()
            done = await run_program(["git", "--version"], self._root)
            said = (done.stdout + done.stderr).decode(errors="replace").strip()
            if done.returncode:
                raise TenonError(f"git does not run ({said}). Install it again.")
            self._report("ok", "git", said)

    async def _sandbox(self, *, chosen: bool) -> None:
        mechanism = await Sandbox(Files(self._root, Editor())).mechanism(Bounds(self._root))
        if mechanism.problem:
            self._report("FAIL" if chosen else "note", "sandbox", mechanism.problem)
        else:
            self._report(
                "ok",
                "sandbox",
                f"{mechanism.program} holds" + "; `sandbox = true` turns it on" * (not chosen),
            )

    async def _servers(self) -> None:
        hub = McpHub(self._root)
        try:
            warnings = await hub.prepare([self._root])
            about_servers = tuple(hub.server(server.name).label for server in hub.status())
            for warning in warnings:
                if not warning.startswith(about_servers):
                    self._report("FAIL", "MCP", warning)
            await hub.settle(MCP_PATIENCE)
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
                self._report("FAIL", "MCP", f"{server.name}: {problem}")
            else:
                self._report("ok", "MCP", f"{server.name}: {count(len(server.tools), 'tool')}")

    @contextlib.contextmanager
    def _checking(self, subject: str) -> Iterator[None]:
        try:
            yield
        except (TenonError, OSError) as error:
            self._report("FAIL", subject, str(error))

    def _report(self, verdict: str, subject: str, text: str) -> None:
        self._failures += verdict == "FAIL"
        self._doubts += verdict == "note" and subject not in ("settings", "MCP")
        streams.say(f"{verdict:<5}{subject:<10}{text}")
