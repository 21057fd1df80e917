"""Runs one hook, and reads what it meant by its exit code and its output."""

import asyncio
import contextlib
import json
import os
import tempfile
from collections.abc import Collection
from dataclasses import dataclass
from typing import IO, Any

from tenon.config.json_files import table_at
from tenon.core.cancelling import uninterrupted
from tenon.core.process_groups import ProcessGroups
from tenon.policy.hooks.reading import Hook
from tenon.text.display import one_line
from tenon.workspace.shell.output import abridged, as_text
from tenon.workspace.shell.processes import find_shell

_MOST_READ = 2**20  # bytes
_MOST_TOLD = 10_000  # characters


@dataclass(frozen=True)
class Outcome:
    blocks: str = ""  # its reason
    context: str = ""  # for the model
    message: str = ""  # for the user
    failure: str = ""
    stops: str = ""  # why the turn is to end
    permission: str = ""  # "allow" or "ask"
    why: str = ""  # for the user, if it asks
    new_input: dict[str, Any] | None = None


async def run_hook(
    hook: Hook, given: dict[str, Any], groups: ProcessGroups, hidden: Collection[str]
) -> Outcome:
    # Files and not pipes, since what a hook leaves running would hold a pipe open.
    with contextlib.ExitStack() as files:
        stdin, stdout, stderr = (files.enter_context(tempfile.TemporaryFile()) for _ in range(3))
        stdin.write(json.dumps(given, ensure_ascii=False).encode(errors="replace") + b"\n")
        stdin.seek(0)
        environment = {name: value for name, value in os.environ.items() if name not in hidden}
        environment |= dict.fromkeys(("CLAUDE_PROJECT_DIR", "TENON_PROJECT_DIR"), str(hook.folder))
        shell = find_shell()
        arguments = (
            shell.arguments(hook.command)
            if shell.name == "PowerShell"
            else [shell.program, "-c", hook.command]
        )
        try:
            process = await asyncio.create_subprocess_exec(
                *arguments,
                cwd=hook.folder,
                env=environment,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            return Outcome(failure=f"could not start ({error})")
        groups.add(process.pid)
        try:
            code = await asyncio.wait_for(process.wait(), hook.timeout)
        except TimeoutError:
            return Outcome(failure=f"was ended after {hook.timeout:g} s; give it a longer `timeout`")
        finally:
            if process.returncode is None:
                await uninterrupted(groups.end(process.pid))
            groups.release_when_empty(process.pid)
        return await asyncio.to_thread(lambda: _meaning(hook, code, _text(stdout), _text(stderr)))


def _text(file: IO[bytes]) -> str:
    file.seek(max(file.seek(0, os.SEEK_END) - _MOST_READ, 0))
    return as_text(file.read()).strip()


def _meaning(hook: Hook, code: int, stdout: str, stderr: str) -> Outcome:
    if code == 2:
        return Outcome(blocks=abridged(stderr or stdout, _MOST_TOLD) or "It gave no reason.")
    if code:
        last = one_line((stderr or stdout).rpartition("\n")[2])
        return Outcome(failure=f"failed with exit code {code}{last and ': '}{last}")
    try:
        answer = json.loads(stdout)
    except (ValueError, RecursionError):
        answer = None
    if not isinstance(answer, dict):
        return Outcome(
            context=abridged(stdout, _MOST_TOLD) * (hook.event in ("SessionStart", "UserPromptSubmit"))
        )
    said: dict[str, Any] = answer | table_at(answer, "hookSpecificOutput")

    def text(*keys: str) -> str:
        return abridged(str(next(filter(None, map(said.get, keys)), "")), _MOST_TOLD)

    decision, reason = text("permissionDecision", "decision"), text("permissionDecisionReason", "reason")
    return Outcome(
        blocks=(reason or "It gave no reason.") if decision in ("block", "deny") else "",
        context=text("additionalContext"),
        message=text("systemMessage"),
        stops=(text("stopReason") or "It gave no reason.") if said.get("continue") is False else "",
        permission={"approve": "allow", "allow": "allow", "ask": "ask"}.get(decision, ""),
        why=reason,
        new_input=table_at(said, "updatedInput") or None,
    )
