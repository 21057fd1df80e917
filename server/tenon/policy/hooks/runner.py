"""Runs one hook's program."""

import asyncio
import json
import re
from collections.abc import Mapping
from typing import Any

from tenon.core.cancellation import uninterrupted
from tenon.core.process_groups import NEW_GROUP, ProcessGroups
from tenon.policy.hooks.loader import Hook
from tenon.policy.hooks.outcomes import HookOutcome, outcome_of
from tenon.text.secrets.redactor import Redactor
from tenon.workspace.shell.output import OutputBuffer, as_text
from tenon.workspace.shell.processes import find_powershell, find_shell

_MOST_KEPT = 2**20  # bytes of each stream
_DRAIN_WAIT = 0.1  # seconds; what a hook leaves running may hold its pipes open
_FOLDER_VARIABLE = "(?:CLAUDE_PROJECT|TENON_PROJECT|TENON_ORIGINAL)_DIR"
_FOLDER_PLACEHOLDER = re.compile(rf"\$\{{({_FOLDER_VARIABLE})\}}")
_UNQUOTED_FOLDER = re.compile(
    rf"""\\.|'[^']*'|"(?:[^"\\]|\\.)*"|(\${_FOLDER_VARIABLE}\b|\$\{{{_FOLDER_VARIABLE}[^}}]*\}})"""
)


class _HookProcess(asyncio.SubprocessProtocol):
    def __init__(self) -> None:
        self.stdout = OutputBuffer(_MOST_KEPT)
        self.stderr = OutputBuffer(_MOST_KEPT)
        self.exited = asyncio.get_running_loop().create_future()
        self.drained = asyncio.get_running_loop().create_future()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        stream = self.stdout if fd == 1 else self.stderr
        stream.add(data)

    def process_exited(self) -> None:
        self.exited.set_result(None)

    def connection_lost(self, exc: Exception | None) -> None:
        self.drained.set_result(None)


async def run_hook(
    hook: Hook,
    given: dict[str, Any],
    groups: ProcessGroups,
    environment: Mapping[str, str],
    redactor: Redactor,
) -> HookOutcome:
    environment = {**environment, **_folder_variables(hook)}
    try:
        transport, process = await asyncio.get_running_loop().subprocess_exec(
            _HookProcess, *_command_line(hook), cwd=hook.folder, env=environment, **NEW_GROUP
        )
    except (OSError, ValueError) as error:
        return HookOutcome(failure=f"could not start ({error})")
    process.drained.add_done_callback(lambda _: transport.close())
    group = transport.get_pid()
    groups.add(group)
    try:
        stdin = transport.get_pipe_transport(0)
        if isinstance(stdin, asyncio.WriteTransport):
            stdin.write(json.dumps(given, ensure_ascii=False).encode(errors="replace") + b"\n")
            stdin.close()
        await asyncio.wait([process.exited], timeout=hook.timeout)
        exit_code = transport.get_returncode()
    finally:
        if not process.exited.done():
            await uninterrupted(groups.end(group))
        groups.release_when_empty(group)
    await asyncio.wait([process.drained], timeout=_DRAIN_WAIT)
    stdout = await asyncio.to_thread(as_text, process.stdout.take())
    stderr = await asyncio.to_thread(as_text, process.stderr.take())
    outcome = await asyncio.to_thread(
        outcome_of, hook.event, exit_code or 0, stdout.strip(), stderr.strip(), redactor
    )
    if exit_code is None and not (outcome.block_reason or outcome.stop_reason):
        return HookOutcome(failure=f"was ended after {hook.timeout:g} s; give it a longer `timeout`")
    return outcome


def _folder_variables(hook: Hook) -> dict[str, str]:
    return {
        "CLAUDE_PROJECT_DIR": str(hook.folder),
        "TENON_PROJECT_DIR": str(hook.folder),
        "TENON_ORIGINAL_DIR": str(hook.original_folder or hook.folder),
    }


def _command_line(hook: Hook) -> list[str]:
    """Return the program and its arguments. A hook with `args` has no shell, so none of its words is code."""
    if hook.args is not None:
        words = (hook.command, *hook.args)
        folders = _folder_variables(hook)
        return [_FOLDER_PLACEHOLDER.sub(lambda found: folders[found[1]], word) for word in words]
    shell = find_shell()
    if hook.shell == "powershell":
        shell = find_powershell()
    if shell.name != "PowerShell":
        return [shell.program, "-c", _UNQUOTED_FOLDER.sub(_quoted, hook.command)]
    if hook.shell == "bash":
        raise ValueError("it needs bash, which comes with Git for Windows")
    return shell.arguments(hook.command)


def _quoted(found: re.Match[str]) -> str:
    """Quote the folder's variable. Many hooks leave it bare, and a space in the path would split it."""
    return f'"{found[1]}"' if found[1] else found[0]
