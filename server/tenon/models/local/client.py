"""A GGUF model on this machine, served by llama.cpp in a child process."""

import asyncio
import contextlib
import json
import secrets
import shlex
import sys
from asyncio.subprocess import PIPE, Process
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from tenon.config.directories import data_dir, make_private_dir
from tenon.config.keys import ApiKey
from tenon.config.settings import ServiceSettings
from tenon.core.errors import TenonError, UsageError
from tenon.core.events import CallStreaming, DownloadProgress, Emit, Event, TextDelta
from tenon.models.local.calls import as_plain_text, tool_in, with_call
from tenon.models.local.files import DEFAULT_MODEL, is_small
from tenon.models.model import ModelReply, ModelRequest, TokenLimits
from tenon.models.openai.client import OpenAIModel

USUAL_WINDOW = 16_384  # llama.cpp lowers it to what the model was trained for
PACKAGES = ("huggingface-hub", "tqdm", "xllamacpp")  # the `local` extra
_LARGEST_LOG = 5_000_000  # bytes
_PROGRESS_EVERY = 100  # characters


class LocalModel:
    def __init__(self, service: ServiceSettings) -> None:
        self.name = service.model or DEFAULT_MODEL
        self._window = service.context_window or USUAL_WINDOW
        self._starting = asyncio.Lock()
        self._child: Process | None = None
        self._client: _Client | None = None

    async def start(self, emit: Emit | None) -> None:
        """Download and load the model, unless it is running."""
        await self._running(emit)

    async def limits(self) -> TokenLimits:
        if self._client is None:
            return TokenLimits()
        # llama.cpp may have chosen a smaller window. If it is too busy to say, ours is the best guess.
        limits = await self._client.limits()
        return replace(limits, window=limits.window or self._window)

    async def names(self) -> tuple[str, ...]:
        return ()

    async def reply(self, request: ModelRequest, emit: Emit) -> ModelReply:
        client = await self._running(emit)
        return await client.reply(request, emit)

    async def close(self) -> None:
        child = self._child
        client = self._client
        self._child = None
        self._client = None
        if child:
            with contextlib.suppress(ProcessLookupError):
                child.kill()
            await child.communicate(b"")
        if client:
            await client.close()

    async def _running(self, emit: Emit | None) -> "_Client":
        async with self._starting:
            if self._client and self._child and self._child.returncode is None:
                return self._client
            await self.close()
            try:
                self._client = await self._launch(emit)
            except BaseException:
                await self.close()
                raise
            return self._client

    async def _launch(self, emit: Emit | None) -> "_Client":
        if not all(find_spec(name.replace("-", "_")) for name in PACKAGES):
            problem = f"The local provider is not installed. Run: {_installer()} {' '.join(PACKAGES)}"
            raise UsageError(problem).with_fixes("choose_provider")
        key = secrets.token_urlsafe(24)
        log = _log_file()
        keeps_log = log.exists() and log.stat().st_size < _LARGEST_LOG
        with log.open("ab" if keeps_log else "wb") as output:
            # -P keeps the workspace's modules out of the child, and its own session keeps Ctrl-C out.
            command = (sys.executable, "-P", "-m", "tenon.models.local.worker")
            child = self._child = await asyncio.create_subprocess_exec(
                *command, stdin=PIPE, stdout=PIPE, stderr=output, start_new_session=True
            )
        assert child.stdin and child.stdout
        options = {"model": self.name, "key": key, "window": self._window}
        child.stdin.write(json.dumps(options).encode() + b"\n")
        async for line in child.stdout:
            match json.loads(line):
                case {"progress": [name, done, total]} if emit:
                    emit(DownloadProgress(name, done, total))
                case {"error": reason, "exit_code": code}:
                    error_type = UsageError if code == UsageError.exit_code else TenonError
                    raise error_type(reason).with_fixes("choose_model", *error_type.fixes)
                case {"address": address}:
                    service = ServiceSettings(
                        provider="openai", model=self.name, base_url=f"{address}/v1", context_window=None
                    )
                    return await asyncio.to_thread(_Client, service, ApiKey(key, "the local model"))
        raise TenonError(
            f"llama.cpp could not load {self.name}. The file may be damaged, of an unknown kind, "
            f"or too large for the memory. See {log}."
        ).with_fixes("choose_model", "continue")


class _Client(OpenAIModel):
    def __init__(self, service: ServiceSettings, key: ApiKey) -> None:
        super().__init__(service, key)
        self._small = is_small(service.model)
        self._schemas: dict[int, dict[str, Any]] = {}  # of the requests in flight

    def extra_body(self, request: ModelRequest) -> dict[str, Any]:
        schema = self._schemas.get(id(request))
        if not schema:
            return {}
        shape = {"type": "json_schema", "json_schema": {"name": "call", "schema": schema}}
        return {"response_format": shape, "temperature": 0}

    async def reply(self, request: ModelRequest, emit: Emit) -> ModelReply:
        if not (self._small and request.tools):
            return await super().reply(request, emit)
        written = ""
        shown = -1

        def on_event(event: Event) -> None:
            nonlocal written, shown
            if not isinstance(event, TextDelta):
                emit(event)
                return
            written += event.text
            tool = tool_in(written)
            if tool and len(written) // _PROGRESS_EVERY > shown:
                shown = len(written) // _PROGRESS_EVERY
                emit(CallStreaming(tool, len(written)))

        plain, schema = as_plain_text(request)
        self._schemas[id(plain)] = schema
        try:
            return with_call(await super().reply(plain, on_event))
        finally:
            del self._schemas[id(plain)]


def _installer() -> str:
    """Return the start of a command that adds packages to Tenon's own environment."""
    environment = Path(sys.prefix)
    if (environment / "pipx_metadata.json").exists():
        return f"pipx inject {shlex.quote(environment.name)}"
    if (environment / "uv-receipt.toml").exists():  # It has no pip.
        return f"uv pip install --python {shlex.quote(sys.executable)}"
    return f"{shlex.quote(sys.executable)} -m pip install"


def _log_file() -> Path:
    return make_private_dir(data_dir()) / "local-model.log"
