"""Reads what a hook meant by its exit code and its output."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tenon.config.json_files import table_at
from tenon.text.display import one_line
from tenon.text.secrets.redactor import Redactor
from tenon.workspace.shell.output import abridged

_MOST_TOLD = 10_000  # characters
_OPENING = 20  # characters by which the objects of a flood are told to be alike
_MOST_TRIED = 500  # places at each end of the output where a JSON object may start
_OBJECT_START = re.compile(r'\{\s*"')
_ANSWER_KEYS = {
    "additionalContext",
    "continue",
    "decision",
    "hookSpecificOutput",
    "permissionDecision",
    "suppressOutput",
    "systemMessage",
    "updatedInput",
}
_NO_REASON = "It gave no reason."


@dataclass(frozen=True)
class HookOutcome:
    block_reason: str = ""  # set if it blocks the call or the message, or sends the model back
    context: str = ""  # for the model
    message: str = ""  # for the user
    failure: str = ""
    stop_reason: str = ""  # set if the turn is to end
    permission: str = ""  # "allow" or "ask"
    ask_reason: str = ""  # for the user, if it asks
    new_input: dict[str, Any] | None = None


def outcome_of(event: str, exit_code: int, stdout: str, stderr: str, redactor: Redactor) -> HookOutcome:
    """Return the hook's verdict. A JSON answer counts at every exit code, and amid other output."""
    answers = list(_answers(stdout, redactor))
    refusals = [answer for answer in answers if answer.block_reason or answer.stop_reason]
    if refusals and (exit_code != 2 or refusals[0].block_reason):
        return refusals[0]
    if exit_code == 2:
        return HookOutcome(block_reason=_shortened(stderr or stdout, redactor) or _NO_REASON)
    if answers:
        return answers[-1]
    if exit_code:
        last_line = one_line(redactor.hide(stderr or stdout).rpartition("\n")[2])
        failure = f"failed with exit code {exit_code}"
        return HookOutcome(failure=f"{failure}: {last_line}" if last_line else failure)
    if event in ("SessionStart", "UserPromptSubmit") and stdout != "{}":
        return HookOutcome(context=_shortened(stdout, redactor))
    return HookOutcome()


def _shortened(text: str, redactor: Redactor) -> str:
    """Redact and then cut the text, since half a secret would no longer be recognised."""
    return abridged(redactor.hide(text), _MOST_TOLD)


def _answers(stdout: str, redactor: Redactor) -> Iterator[HookOutcome]:
    """Yield the answer of each JSON object in the output that is one."""
    starts = [found.start() for found in _OBJECT_START.finditer(stdout)]
    end = 0
    broken_until: dict[str, int] = {}  # by an object's opening
    for start in sorted({*starts[:_MOST_TRIED], *starts[-_MOST_TRIED:]}):
        opening = stdout[start : start + _OPENING]
        # Inside a broken object, one that opens in the same way would take as long to fail.
        if start < max(end, broken_until.get(opening, 0)):
            continue
        try:
            value, end = json.JSONDecoder().raw_decode(stdout, start)
        except (ValueError, RecursionError) as error:
            broken_until[opening] = error.pos if isinstance(error, json.JSONDecodeError) else len(stdout)
            continue
        if _ANSWER_KEYS.intersection(value):
            yield _answer(value, redactor, is_alone=end - start == len(stdout))


def _answer(value: dict[str, Any], redactor: Redactor, *, is_alone: bool) -> HookOutcome:
    fields = value | table_at(value, "hookSpecificOutput")

    def text(*keys: str) -> str:
        """Return the first of these fields that has a value."""
        values = [fields[key] for key in keys if fields.get(key)]
        return _shortened(str(values[0]), redactor) if values else ""

    decision = text("permissionDecision", "decision")
    reason = text("permissionDecisionReason", "reason")
    permission = "ask" if decision == "ask" else ""
    # Other output may quote the call, and the model must not approve its own call that way.
    if decision in ("allow", "approve") and is_alone:
        permission = "allow"
    return HookOutcome(
        block_reason=(reason or _NO_REASON) if decision in ("block", "deny") else "",
        context=text("additionalContext"),
        message=text("systemMessage"),
        stop_reason=(text("stopReason") or _NO_REASON) if fields.get("continue") is False else "",
        permission=permission,
        ask_reason=reason,
        new_input=table_at(fields, "updatedInput") or None,
    )
