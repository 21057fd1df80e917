"""Decides whether a command may run, and on what it would run."""

import asyncio
from collections.abc import Iterable, Sequence
from pathlib import Path

from tenon.agent.turn import Turn
from tenon.core.approvals import Approval
from tenon.core.errors import ToolError
from tenon.policy import command_rules
from tenon.policy.gate import Standing, granted, permit
from tenon.text.display import literal, one_line
from tenon.tools.proposals import Command
from tenon.workspace.shell.processes import find_shell

_RULE = "command:"


async def approve_command(turn: Turn, command: Command) -> None:
    workspace = turn.workspace
    standing = await asyncio.to_thread(_standing, turn, command.line)
    await workspace.editor.sync()
    unsaved, own = [buffer.path for buffer in workspace.files.stale_on_disk()], workspace.unsaved_edits()
    warnings = []
    if own:
        warnings.append(
            f"Tenon's edits to {names(turn, own)} are unsaved: save first, or this runs on old code."
        )
    if others := [path for path in unsaved if path not in own]:
        warnings.append(f"The command will not see the unsaved changes in {names(turn, others)}.")
    if command.ask:
        warnings.append("The model asks for your approval.")
    title = f"Run{' in the background' if command.background else ''}: {literal(command.line)}"
    approval = Approval(
        "", "command", title, tuple(warnings), unsaved=tuple(map(workspace.editor.uri, unsaved))
    )

    async def saved() -> None:
        await workspace.editor.wait_until(lambda: not workspace.unsaved_edits())

    only_for_saving = bool(own) and standing.covered and not command.ask
    await permit(
        turn, approval, standing, insist=bool(own) or command.ask, moot=saved if only_for_saving else None
    )
    await workspace.editor.sync()


def names(turn: Turn, paths: Iterable[Path]) -> str:
    return ", ".join(one_line(turn.workspace.files.label(path)) for path in paths)


def _standing(turn: Turn, line: str) -> Standing:
    settings, root = turn.settings, turn.workspace.root
    parsable = find_shell().name != "PowerShell"

    def allowed_by(rules: Sequence[str]) -> bool:
        return parsable and bool(rules) and command_rules.is_allowed(line, rules, root)

    if settings.deny_commands and (rule := command_rules.denied_by(line, settings.deny_commands)):
        raise ToolError(
            f"The user's deny_commands forbids `{rule}`. Do not work around it: go on without it."
        )
    if turn.order.mode == "plan" and not allowed_by(settings.allow_commands):
        raise ToolError("Plan mode refuses this command. Use the reading tools, then answer with your plan.")
    if "command" in settings.auto_approve:
        return Standing(covered=True)
    allowed = [
        *settings.allow_commands,
        *(one.removeprefix(_RULE) for one in granted(turn) if one.startswith(_RULE)),
    ]
    if allowed_by(allowed):
        return Standing(covered=True)
    words = command_rules.rules_to_allow(line, allowed, root) if parsable else ()
    return Standing(
        False, tuple(_RULE + one for one in words), " and ".join(f"`{literal(one)}`" for one in words)
    )
